"""Invocation + Toolchain -> Plan."""
