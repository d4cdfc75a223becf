from formats.samples import samples

__all__ = ["samples"]
