"""Two checkouts of one project share entries where their outputs are the same, and nowhere else."""

import pytest
from caching import Project, passes, source, value

HITS = {"device pass hits": 1, "host pass hits": 1}
MISSES = {"device pass misses": 1, "host pass misses": 1}
HEADER = value(1) + "const char *where() { return __FILE__; }\n"


@pytest.fixture
def checkouts(tmp_path, toolchain, known_tools):
    def make(*flags, header=HEADER, main="{}/k.hip"):
        for folder in (tmp_path / "one", tmp_path / "two"):
            own = [flag.format(folder) for flag in ("-I{}/first", "-I{}/second", *flags)]
            project = Project(folder, toolchain, *own, main=main.format(folder))
            yield project.write({"k.hip": source("#include <v.h>"), "second/v.h": header})

    return make


def test_a_prefix_map_shares_entries_and_each_checkout_has_its_own_evidence(checkouts):
    one, two = checkouts("-g", "-MD", "-ffile-prefix-map={}=.")
    one.build()
    shared = two.build()
    assert passes(shared) == HITS
    two.assert_fresh(shared)
    assert f"{two.folder}/second/v.h" in (two / "ours.d").read_text()
    assert str(one.folder) not in (two / "ours.d").read_text()
    two.assert_notices(lambda: two.write({"first/v.h": value(2)}), f"{two.folder}/first/v.h has appeared")
    assert one.build().counted == {"command hits": 1}


def test_the_default_unit_id_is_shared_too(checkouts):
    one, two = checkouts("-ffile-prefix-map={}=.")
    for project in (one, two):
        project.flags.remove("-cuid=test")
    first, second = one.build(), two.build()
    assert (passes(second), second.object) == (HITS, first.object)


def test_relative_paths_are_shared_without_a_map_but_not_their_contents(checkouts):
    one, two = checkouts(main="k.hip")
    for project in (one, two):
        project.flags[-2:] = ["-Ifirst", "-Isecond"]
    one.build()
    assert passes(two.build()) == HITS
    two.write({"second/v.h": value(2)})
    two.assert_fresh(two.build())


def test_a_warning_names_its_own_checkout(checkouts):
    one, two = checkouts("-ffile-prefix-map={}=.", header=value(1) + "#warning careful")
    one.build()
    second = two.build("--explain")
    assert "the result names the checkout that it was built in" in second.stderr
    two.assert_fresh(second)


def test_a_map_of_the_folder_above_keeps_the_checkouts_name(checkouts, tmp_path):
    one, two = checkouts("-g", "-ffile-prefix-map={}=.", f"-ffile-prefix-map={tmp_path}=/mapped")
    one.build()
    second = two.build()
    assert passes(second) == MISSES
    assert b"/mapped/two" in second.object
    two.assert_fresh(second)


@pytest.mark.parametrize("flag", ["-g", "-fdiagnostics-absolute-paths", "-Rpass=inline"])
def test_the_current_folder_counts_where_it_shows(checkouts, flag):
    one, two = checkouts(flag, header=value(1) + "#warning careful", main="k.hip")
    for project in (one, two):
        project.flags[-3:-1] = ["-Ifirst", "-Isecond"]
    one.build()
    second = two.build()
    assert passes(second) == MISSES
    two.assert_fresh(second)
