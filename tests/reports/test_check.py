"""`amdgpu-driver check` on binaries."""

import json
from xml.etree import ElementTree

import pytest
from formats import comgr
from formats.samples import GFX, OTHER_KERNEL, cli, compressed_by_hand
from markdown_it import MarkdownIt

from amdgpu_driver.formats import bundle
from amdgpu_driver.reports import check_output
from amdgpu_driver.reports.findings import Check, Finding
from amdgpu_driver.targets import processors, runtime_choice


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def findings(*words, status=1):
    checks = json.loads(cli("check", "--json", *words, status=status).stdout)["checks"]
    return [finding for check in checks for finding in check["findings"]]


def fat_binary(samples, path, targets, **options):
    code = [
        (t, (samples.spirv() if t == "amdgcnspirv" else samples.code_object(t)).read_bytes()) for t in targets
    ]
    path.write_bytes(bundle.write_fat_binary(code, **options))
    return path


@pytest.mark.parametrize(
    ("held", "gpu", "problem"),
    [
        ("gfx90a", "mi250x", None),
        ("gfx90a", "gfx90a:sramecc+:xnack-", None),
        ("gfx90a", "gfx942", "no code for gfx942; it holds gfx90a"),
        ("gfx90a:xnack+", "gfx90a:xnack+", None),
        ("gfx90a:xnack+", "gfx90a:xnack-", "no code for gfx90a:xnack-"),
        ("gfx90a:xnack+", "gfx90a", "no code for gfx90a:xnack-;"),
        ("gfx90a:xnack+ gfx90a:xnack-", "gfx90a", None),
        ("gfx11-generic", "rdna3,strix-halo", None),
        ("gfx11-generic", "gfx1201", "no code for gfx1201"),
        ("gfx9-generic:xnack-", "gfx906:xnack-", None),
        ("gfx9-generic:xnack-", "gfx906:xnack+", "no code for"),
        ("gfx9-generic:xnack-", "gfx908:xnack-", "no code for"),
        ("gfx90a amdgcnspirv", "gfx1201", None),
    ],
)
def test_runs_on(samples, tmp_path, held, gpu, problem):
    path = fat_binary(samples, tmp_path / "fat", held.split())
    found = findings(path, "--runs-on", gpu, status=1 if problem else 0)
    assert [problem in finding["message"] for finding in found] == [True] * bool(problem)


def test_feature_matching_is_comgrs(toolchain, tmp_path):
    bundles = ["gfx90a", "gfx90a:xnack+", "gfx90a:sramecc-", "gfx90a:sramecc+:xnack- gfx90a:xnack-", "gfx908"]
    questions, ours = [], []
    for held in bundles:
        (tmp_path / held).write_bytes(bundle.write_fat_binary((t, t.encode()) for t in held.split()))
        for mode in runtime_choice.modes("gfx90a"):
            questions.append((tmp_path / held, mode))
            ours.append((runtime_choice.choose(mode, held.split()) or "").encode())
    assert comgr.pick(toolchain.root, questions) == ours


def test_what_comgr_passes_over_is_a_finding(samples, toolchain, tmp_path):
    code = samples.code_object("gfx1100").read_bytes()
    fillers = [bundle.Entry(f"{GFX}{name}", b"") for name in processors.processors() if name != "gfx1100"]
    cases = {
        "openmp": [bundle.Entry("openmp-amdgcn-amd-amdhsa--gfx1100", code)],
        "environment": [bundle.Entry("hip-amdgcn-amd-amdhsa-unknown-gfx1100", code)],
        "empty": [bundle.Entry(f"{GFX}gfx1100", b"")],
        "long": [*fillers, *fillers, bundle.Entry(f"{GFX}gfx1100", code)],
        "long, ours first": [bundle.Entry(f"{GFX}gfx1100", code), *fillers, *fillers],
        "fine": [*fillers, bundle.Entry("hip-amdgcn-amd-amdhsa--gfx1100", code)],
    }
    for name, entries in cases.items():
        (tmp_path / name).write_bytes(bundle.write_bundle(entries))
    picked = dict(
        zip(cases, comgr.pick(toolchain.root, [(tmp_path / name, "gfx1100") for name in cases]), strict=True)
    )
    assert {name for name in cases if picked[name]} == {"fine"}
    assert {finding["file"] for finding in findings(*cases, "--runs-on=gfx1100")} == set(cases) - {"fine"}


def test_bundles_that_only_look_right(samples, tmp_path):
    fat_binary(samples, tmp_path / "documented", ["amdgcnspirv"], spirv_ids="documented")
    plain = bundle.write_fat_binary([("gfx1100", samples.code_object("gfx90a").read_bytes())])
    (tmp_path / "mislabelled").write_bytes(plain)
    (tmp_path / "old").write_bytes(compressed_by_hand(plain, 1, "zlib"))
    (tmp_path / "junk").write_bytes(bundle.write_fat_binary([("gfx1100", b"junk")]))
    found = findings("documented", "mislabelled", "old", "junk", "--runs-on", "gfx1100")
    expected = ["passes over", "built for gfx90a", "compressed format 1", "neither a code object"]
    assert all(words in finding["message"] for words, finding in zip(expected, found, strict=True))


def test_the_lacking_bundle_of_a_library_is_named(samples, tmp_path):
    library = samples.library(
        tmp_path / "lib.so", samples.object(), samples.object(source=OTHER_KERNEL, targets="gfx90a")
    )
    (finding,) = findings(library, "--runs-on", "gfx90a;gfx1100")
    assert (finding["kernel"], finding["target"]) == ("other(int*)", "gfx1100")
    assert "lib.so at 0x" in finding["message"]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("- {max_lds: 24 KiB, max_target_size: 1.5MiB}", []),
        ("- {max_lds: 23999}", [("wide", "gfx90a", "lds"), ("wide", "gfx1100", "lds")]),
        ("- {max_lds: 24000}", []),
        ("- {max_lds: 0, target: MI210}\n- {kernel: [wide, 'blas::*'], max_lds: any}", []),
        ("- {kernel: wide, max_lds: any}\n- {max_lds: 256, target: gfx11*}", [("wide", "gfx1100", "lds")]),
        ("- {max_spills: 0, target: gfx90a}", [("hungry", "gfx90a", "spills")]),
        ("- {max_scratch: 0, target: gfx90a}", [("hungry", "gfx90a", "scratch")]),
        ("- {min_occupancy: 4, target: gfx90a}", [("wide", "gfx90a", "occupancy")]),
        ("- {max_vgprs: 010, kernel: hungry, target: gfx90a}", [("hungry", "gfx90a", "vgprs")]),
        ("- {max_target_size: 1 KiB, target: gfx90a}", [("", "gfx90a", "target_size")]),
    ],
)
def test_budget(samples, tmp_path, rules, expected):
    (tmp_path / "budget.yaml").write_text(f"rules:\n{rules}\n")
    found = findings(samples.object("-DLIVE=200"), "--budget", "budget.yaml", status=1 if expected else 0)
    assert [((f["kernel"] or "").partition("(")[0], f["target"], f["figure"]) for f in found] == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_budget_saved_on_windows(samples, tmp_path, encoding):
    (tmp_path / "budget.yaml").write_text(
        "rules:\n  - kernel: wide\n    max_lds: '1'\n", encoding, newline="\r\n"
    )
    assert {(f["line"], f["limit"]) for f in findings(samples.object(), "--budget", "budget.yaml")} == {
        (3, 1)
    }


def test_a_dynamic_stack_breaks_a_scratch_limit(samples, tmp_path):
    source = "__global__ void k(int* p) { ((volatile char*)__builtin_alloca(p[0]))[p[1]] = 1; }"
    (tmp_path / "budget.yaml").write_text("rules: [max_scratch: 1 MiB]")
    (finding,) = findings(samples.code_object("gfx90a", source=source), "--budget", "budget.yaml")
    assert "stack is dynamic" in finding["message"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("rules: []", "no list of rules"),
        ("rules:\n- {kernel: wdie, max_lds: 1}", "budget.yaml:2: the pattern 'wdie' matches no kernel"),
        ("rules:\n- {kernel: [wide, gone], max_lds: 1}", "'gone' matches no kernel"),
        ("rules:\n- {target: gfx942, max_lds: 1}", "'gfx942' matches no target"),
        ("rules:\n- max_vgpr: 1", "did you mean max_vgprs"),
        ("rules:\n- max_lds: 1\n  max_lds: 2", "budget.yaml:3: max_lds is given twice"),
        ("rules:\n- kernel: wide", "sets no limit"),
        ("rules:\n- max_lds:", "whole number"),
        ("rules:\n- max_lds: -1", "whole number"),
        ("rules:\n- max_lds: 65.536", "whole number"),
        ("rules:\n- max_lds: 64 KB", "KiB, MiB or GiB"),
        ("rules:\n- max_vgprs: 1 KiB", "whole number"),
        ("rules:\n- {kernel: wide, max_target_size: 1}", "for a whole target"),
        ("rules:\n- kernel: *\n  max_lds: 1", "in quotes"),
        ("rules:\n\t- max_lds: 1", "not valid YAML"),
    ],
)
def test_faulty_budget(samples, tmp_path, text, message):
    (tmp_path / "budget.yaml").write_text(text)
    assert message in cli("check", samples.object(), "--budget", "budget.yaml", status=2).stderr


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-16"])
def test_baseline(samples, tmp_path, encoding):
    earlier = samples.object()
    if encoding:
        (tmp_path / "earlier").write_text(cli("inspect", "--json", earlier).stdout, encoding)
        earlier = tmp_path / "earlier"
    assert findings(samples.object("--offload-compress"), "--baseline", earlier, status=0) == []
    worse = findings(samples.object("-DLIVE=200"), "--baseline", earlier)
    assert {finding["kernel"] for finding in worse} == {"hungry(float volatile*)"}
    assert {"vgpr_spills", "scratch", "occupancy", "vgprs", "code_size"} <= {
        finding["figure"] for finding in worse
    }


def test_baseline_improvements_and_tolerance(samples):
    cli("check", samples.object(), "--baseline", samples.object("-DLIVE=200"))
    cli("check", samples.object("-DTILE=6010"), "--baseline", samples.object())
    found = findings(samples.object("-DTILE=6010"), "--baseline", samples.object(), "--tolerance", "0")
    assert {(f["figure"], f["limit"], f["value"]) for f in found} == {("lds", 24000, 24040)}


def test_baseline_lost_target_and_other_kernels(samples):
    (lost,) = findings(samples.object(targets="gfx90a"), "--baseline", samples.object())
    assert lost["target"] == "gfx1100"
    other = samples.object(source=OTHER_KERNEL)
    assert "1 kernel new" in cli("check", samples.object(), other, "--baseline", samples.object()).stdout
    assert "in common" in cli("check", other, "--baseline", samples.object(), status=2).stderr


def test_could_not_check(samples, tmp_path):
    good = samples.object()
    (tmp_path / "cut.o").write_bytes(good.read_bytes()[:9000])
    (tmp_path / "budget.yaml").write_text("rules: [max_spills: 0]")
    (tmp_path / "other.json").write_text("{}")
    (tmp_path / "wrong.json").write_text(
        cli("inspect", "--json", good).stdout.replace('"agprs": 0', '"agprs": "0"')
    )
    for words, message in [
        ([good], "nothing to check"),
        (["absent.so", "--runs-on=gfx90a"], "cannot read 'absent.so'"),
        (["cut.o", "--runs-on=gfx90a"], "truncated"),
        ([samples.object("--offload-host-only"), "--runs-on=gfx90a"], "no GPU code"),
        ([good, "--runs-on=gfx1110"], "did you mean"),
        ([good, "--runs-on=gfx11-generic"], "takes an AMD GPU"),
        ([good, "--offload-arch=gfx90a"], "apply to sources"),
        ([good, samples.object("-fgpu-rdc"), "--budget=budget.yaml"], "is bitcode"),
        ([good, "--baseline=other.json"], "lacks the key 'schema'"),
        ([good, "--baseline=wrong.json"], "agprs is '0'"),
        ([good, "--budget=budget.yaml", "--report=json=budget.yaml"], "also an input"),
        ([good, "--runs-on=gfx90a", "--report=junit=no/folder"], "cannot write 'no/folder'"),
        ([good, "--runs-on=gfx90a", "--report=pdf=x"], "FORMAT=FILE"),
    ]:
        assert message in cli("check", *words, status=2).stderr


def test_every_format_in_one_run(samples, tmp_path):
    (tmp_path / "my budget.yaml").write_text(
        "rules:\n- kernel: blas::tile<float*\n  target: gfx90a\n  max_lds: 1\n"
    )
    reports = [f"--report={name}={name}" for name in check_output.FORMATS]
    shown = cli("check", samples.object(), "--runs-on=gfx90a", "--budget=my budget.yaml", *reports, status=1)
    message = "void blas::tile<float, 64>(float*) on gfx90a: 256 LDS bytes, over the limit of 1"
    assert message in shown.stdout == (tmp_path / "text").read_text()

    suite = ElementTree.parse(tmp_path / "junit").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.find("testcase/failure").text) == (
        "2",
        "1",
        message,
    )
    (result,) = json.loads((tmp_path / "sarif").read_text())["runs"][0]["results"]
    assert (result["ruleId"], result["message"]["text"]) == ("budget", message)
    place = {"artifactLocation": {"uri": "my%20budget.yaml"}, "region": {"startLine": 4}}
    assert result["locations"][0]["physicalLocation"] == place
    assert message in (tmp_path / "markdown").read_text()


def test_names_stay_text():
    name = "` <b>x</b> ]]> `` [a](http://b) | &lt; @team \x00\x1b\ufffe\n# heading"
    shown = name.encode("unicode_escape").decode()
    checks = [Check("budget", name, (Finding(name, name, kernel=name),), (name,))]
    case = ElementTree.fromstring(check_output.as_junit(checks)).find("testsuite/testcase")
    assert [case.get("name"), case.find("failure").text, case.find("system-out").text] == [shown] * 3

    parsed = MarkdownIt("commonmark").enable("table").parse(check_output.as_markdown(checks))
    inline = [child for token in parsed for child in token.children or ()]
    assert [token.content for token in inline if token.type == "code_inline"] == [shown] * 3
    assert {token.type for token in inline} == {"text", "code_inline", "strong_open", "strong_close"}
