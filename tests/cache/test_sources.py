"""One thing that a source reads, or could have read, changes between two compiles."""

import os

import pytest
from caching import Project, passes, source, value

from amdgpu_driver.reuse import source_text

EITHER = "#if {}\n#define VALUE 2\n#else\n#define VALUE 1\n#endif"
EMBED = "static constexpr int VALUE =\n#embed {}\n;"


@pytest.fixture
def project(tmp_path, toolchain, known_tools):
    return Project(tmp_path, toolchain, "-Ifirst", "-Isecond", "-Wno-c23-extensions", main="src/k.hip")


# The source's opening, the files at first, and the file that then appears.
SHADOWS = {
    "in a folder that did not exist": ("#include <v.h>", {"second/v.h": value(1)}, "first/v.h"),
    "in a subfolder": (
        "#include <a/b/v.h>",
        {"second/a/b/v.h": value(1), "first/a/b/w.h": ""},
        "first/a/b/v.h",
    ),
    "beside a header": (
        "#include <a/outer.h>",
        {"second/a/outer.h": '#include "v.h"', "first/v.h": value(1)},
        "second/a/v.h",
    ),
    "named by a macro": ('#define NAME "v.h"\n#include NAME', {"second/v.h": value(1)}, "src/v.h"),
    "for __has_include": (EITHER.format("__has_include(<v.h>)"), {"first/w.h": ""}, "first/v.h"),
    "for a __has_include in a macro": (
        "#define HAS __has_include(<v.h>)\n" + EITHER.format("HAS"),
        {"first/w.h": ""},
        "first/v.h",
    ),
    "for a __has_include that a macro carries elsewhere": (
        "#include <ask.h>\n" + EITHER.format("HAS"),
        {"first/ask.h": '#define HAS __has_include("v.h")'},
        "src/v.h",
    ),
}


@pytest.mark.parametrize(("opening", "files", "new"), SHADOWS.values(), ids=SHADOWS)
def test_a_new_header(project, opening, files, new):
    project.write({"src/k.hip": source(opening), **files})
    project.assert_notices(lambda: project.write({new: value(2)}), f"{new} has appeared")


def test_a_forced_header_is_shadowed_from_the_current_folder(project):
    project.write({"src/k.hip": source(""), "second/v.h": value(1)}).flags += ["-include", "v.h"]
    project.assert_notices(lambda: project.write({"v.h": value(2)}), "v.h has appeared")


def test_has_include_turns_false(project):
    project.write(
        {"src/k.hip": source(EITHER.format("__has_include(<v.h>)")), "elsewhere.h": "", "first/w.h": ""}
    )
    (project / "first/v.h").symlink_to("../elsewhere.h")
    project.assert_notices((project / "elsewhere.h").unlink, "first/v.h has changed")


def test_a_dangling_link_comes_to_life(project):
    project.write({"src/k.hip": source("#include <v.h>"), "second/v.h": value(1), "first/w.h": ""})
    (project / "first/v.h").symlink_to("../elsewhere.h")
    project.assert_notices(lambda: project.write({"elsewhere.h": value(2)}), "first/v.h has changed")


def test_a_toolchain_header_is_shadowed_under_a_precompiled_header(project):
    opening = "#ifndef VALUE\n#define VALUE 1\n#endif"
    project.write({"src/k.hip": source(opening + "// earlier", "#include <stddef.h>")}).build()
    project.write({"src/k.hip": source(opening + "// later", "#include <stddef.h>")})
    assert "precompiled header used: <stddef.h>" in project.build("--explain").stderr
    project.assert_notices(lambda: project.write({"first/stddef.h": value(2)}), "first/stddef.h has appeared")


def test_a_link_that_pragma_once_skips_becomes_a_copy(project):
    text = "#pragma once\n#ifdef VALUE\n#undef VALUE\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n"
    project.write({"src/k.hip": source("#include <a.h>\n#include <b.h>"), "first/a.h": text})
    (project / "first/b.h").symlink_to("a.h")

    def copy():
        (project / "first/b.h").unlink()
        project.write({"first/b.h": text})

    project.assert_notices(copy, "first/b.h has changed")


@pytest.mark.parametrize(("side", "test"), [("device", "ifdef"), ("host", "ifndef")])
def test_a_header_that_one_side_reads(project, side, test):
    opening = f"#{test} __HIP_DEVICE_COMPILE__\n#include <v.h>\n#else\n#define VALUE 0\n#endif"
    project.write({"src/k.hip": source(opening), "first/v.h": value(1)}).flags += ["-MD"]
    project.assert_notices(lambda: project.write({"first/v.h": value(2)}), "first/v.h has changed", [side])
    (project / "ours.d").unlink()
    assert project.build().counted == {"command hits": 1}
    assert (project / "ours.d").read_text().split() == ["ours.o:", "src/k.hip", "\\", "first/v.h"]


def test_an_edit_that_keeps_size_and_date_to_a_system_header_that_mmd_leaves_out(project):
    project.write({"src/k.hip": source("#include <v.h>"), "system/v.h": value(1)})
    project.flags += ["-MMD", "-isystem", "system"]

    def edit():
        before = (project / "system/v.h").stat()
        project.write({"system/v.h": value(2)})
        os.utime(project / "system/v.h", ns=(before.st_atime_ns, before.st_mtime_ns))

    project.assert_notices(edit, "system/v.h has changed")
    assert "v.h" not in (project / "ours.d").read_text()


def test_what_makes_no_difference_is_a_hit(project):
    files = {"src/k.hip": source("#include <v.h>"), "second/v.h": value(1)}
    first = project.write(files).build()
    project.write({**files, "first/other.h": "", "src/v.h": value(2)})
    again = project.build()
    assert (again.counted, again.object) == ({"command hits": 1}, first.object)
    project.assert_fresh(again)


def test_an_embedded_file_changes(project):
    project.write({"src/k.hip": source(EMBED.format('"data"')), "src/data": "a"})
    project.assert_notices(lambda: project.write({"src/data": "b"}), "data has changed")


def test_a_file_appears_for_has_embed_in_the_current_folder(project):
    project.write({"src/k.hip": source(EITHER.format('__has_embed("data")'))})
    project.assert_notices(lambda: project.write({"data": "a"}), "data has appeared")


HIDDEN_QUESTIONS = {
    "an argument": ("#define HAS(x) __has_include(x)", "HAS(<v.h>)"),
    "an argument in brackets": ("#define HAS(x) __has_include(<x.h>)", "HAS(v)"),
    "a macro in brackets": ("#define w v\n#define HAS __has_include(<w.h>)", "HAS"),
}


@pytest.mark.parametrize(("macro", "question"), HIDDEN_QUESTIONS.values(), ids=HIDDEN_QUESTIONS)
def test_has_include_of_a_computed_name_is_not_cached(project, macro, question):
    project.write({"src/k.hip": source(f"{macro}\n{EITHER.format(question)}")})
    project.assert_never_cached(lambda: project.write({"first/v.h": ""}), "src/k.hip asks __has_include")


def test_a_file_that_the_assembler_reads_is_not_cached(project):
    project.write({"src/k.hip": source(value(1) + r'asm(".data\n.INCBIN \"data\"\n.text");'), "data": "abcd"})
    project.assert_never_cached(lambda: project.write({"data": "efgh"}), "has the assembler read a file")


def test_the_clock_is_not_cached(project):
    project.write({"src/k.hip": source(value(1) + "const char *when() { return __TIMESTAMP__; }")})
    project.assert_never_cached(lambda: os.utime(project / "src/k.hip", (1e9, 1e9)), "uses __DATE__")


def test_a_fixed_clock_is_cached_and_keyed(project):
    project.write({"src/k.hip": source(value("__DATE__[10] + __TIME__[7] + __TIMESTAMP__[23]"))})
    project.env["SOURCE_DATE_EPOCH"] = "1000000000"
    project.assert_notices(lambda: project.env.update(SOURCE_DATE_EPOCH="1100000001"), "-source-date-epoch")


def test_a_header_with_a_line_break_in_its_path(project):
    project.write({"src/k.hip": source("#include <v.h>"), "a": "", "a\nb/v.h": value(1)}).flags += ["-Ia\nb"]
    project.assert_notices(lambda: project.write({"a\nb/v.h": value(2)}), "a\nb/v.h has changed")


def test_a_failure_is_not_cached_and_leaves_no_old_object(project):
    project.write({"src/k.hip": source("#include <v.h>"), "first/v.h": value(1)}).build()
    project.write({"first/v.h": value(1) + "#ifdef __gfx90a__\n#error no\n#endif"})
    for _ in range(2):
        failed = project.build(check=False)
        assert failed.returncode == 1
        assert passes(failed)["device pass misses"] == 1
        assert not (project / "ours.o").exists()


@pytest.mark.parametrize(
    "text",
    [
        b"int a = __TIME__[0];",
        b"int a = __DA\\\nTE__[0];",
        b"int a = __DA??/\nTE__[0];",
        b'auto s = R"(\n dir/*.txt \n)"; auto t = __DATE__; /* end */',
        b"int n = 1'000; auto s = \"'/*\"; auto t = __DATE__; /* end */",
        b"// old line ends\rauto t = __DATE__;\r",
        b"#define NOW(x) __##x##__\n#define DAY CAT(__, DATE__)",
        b'auto s = R"(\n/*\n)";\n#if __has_include(NAME)\n#endif\n/* */',
        b'#pragma GCC dependency "parser.y"',
        b"#embed NAME",
    ],
)
def test_the_scan_doubts(text):
    assert source_text.scan(text).doubt


@pytest.mark.parametrize(
    "text",
    [
        b"// built on __DATE__\nint UPDATE__, RUNTIME__;",
        b"#ifdef __has_include\n#if defined(__has_include) && __has_include(<a.h>)\n#endif\n#endif",
        b"/* We embed the data, and include it as a dependency. */ int x = a.include;",
    ],
)
def test_the_scan_does_not_doubt(text):
    scan = source_text.scan(text)
    assert not (scan.doubt or scan.assembler_input or scan.computes_names)


@pytest.mark.parametrize(
    "text",
    [rb'".incbin \"a\""', rb'".IncBin a"', rb'".inc" "bin a"', rb'".include\t\"a\""', rb'".include " NAME'],
)
def test_the_scan_finds_assembler_inputs(text):
    assert source_text.scan(b"asm(%s);" % text).assembler_input


@pytest.mark.parametrize(
    "text", [b'#include\f"v.h"', b'#inc\\\r\nlude "v.h"', b'%:include_next"v.h"', b'#/**/import "v.h"']
)
def test_the_scan_finds_names(text):
    assert source_text.scan(text).nearby == {b"v.h"}
