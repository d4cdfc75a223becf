"""The evidence for one nvcc compile.

nvcc's own dependency file leaves out what its generated host code includes. So GCC is asked instead: each
of its runs adds a rule to the file that a variable names.
"""

import os
import re

from amdgpu_driver.formats import depfile
from amdgpu_driver.planning.cc1 import Cc1
from amdgpu_driver.reuse import facts, inputs, search_path
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.session import Session

RULES_VARIABLE = "SUNPRO_DEPENDENCIES"


def evidence(session: Session, preprocessing: Cc1, rules: bytes) -> str:
    listed = (
        path
        for rule in re.findall(rb"(?m)^.*?\.o(:(?:.*\\\n)*.*\n)", rules)
        for path in depfile.read(rule, [])
    )
    scratch = search_path.real_path(session.scratch) + "/"
    lasting = (path for path in dict.fromkeys(listed) if not os.path.realpath(path).startswith(scratch))
    files = list(dict.fromkeys([preprocessing.source, *lasting]))
    if not any(path.endswith("/cuda_runtime.h") for path in files):
        raise Unkeyable("the host compiler did not say which files it read")
    taken = inputs.take(session, preprocessing, files, inputs.Known())
    if taken.doubt:
        raise Unkeyable(taken.doubt)
    recorder = session.recorder
    # GCC lists a system header under its real path if that is shorter, which hides the links on the way.
    folders = [os.fsencode(folder.prefix) for folder in search_path.folders(preprocessing, "")]
    read = set(map(search_path.real_path, files))
    paths = recorder.lookups(folders, taken.names).found
    for path in files:
        paths += recorder.lookups([os.fsencode(os.path.dirname(path))], recorder.scan(path).nearby).found
    found = list(dict.fromkeys(map(os.fsdecode, paths)))
    spelt = [path for path in found if search_path.real_path(path) in read]
    if any(kind == facts.OTHER_FILE for kind, *_ in recorder.identities(dict.fromkeys([*files, *found]))):
        raise Unkeyable("two headers are copies, and GCC's #pragma once tells those apart by their dates")
    return session.save([*taken.facts, *(recorder.file(path).fact for path in spelt)])
