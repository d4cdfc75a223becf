"""Every way in which a surveyed unit differs between its targets."""

import os
import re
from collections.abc import Iterator, Sequence

from amdgpu_driver.reuse import source_text
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.reuse.sharing import declarations, macros, pragmas, uses, variation, views
from amdgpu_driver.reuse.sharing.survey import Survey
from amdgpu_driver.reuse.sharing.variation import Classes, classes_of
from amdgpu_driver.reuse.sharing.views import View

_DIRECTIVE = rb"(?m)^[ \t]*#(?:.*\\\r?\n)*.*"


def between_targets(session: Session, found: Survey) -> Iterator[tuple[str, Classes]]:
    """A reason, in words, for each way of sorting the targets that must be respected."""
    distinct = list({id(view): view for view in found.views}.values())
    names, apart = found.variation.names, tuple(range(len(found.views)))
    project = b"\n".join(_project_sources(session, distinct, found.library))
    hidden = [pragmas.hidden_in(view) for view in distinct]
    in_pragmas = frozenset().union(*(each.macros for each in hidden))
    if b"poison" in project and re.search(rb"(?:GCC|clang)\s+poison", project):
        yield "the project's own #pragma poison", apart
    if any(each.is_unpredictable for each in hidden) or (in_pragmas and b"pop_macro" in project):
        yield "a macro in a #pragma", apart
    if len(distinct) > 1:
        yield from _in_text(found, distinct, in_pragmas, project)
    for path, split in found.variation.always.items():
        yield f"the text of {os.fsdecode(path)}", split
    used = uses.find(session, distinct, frozenset(found.library), names)
    used.update(*(declarations.used(each.text, names) for each in hidden))
    for name in sorted(used):
        yield name.decode(), apart if uses.asks_about_target(name) else names[name]


def _project_sources(session: Session, distinct: Sequence[View], library: Sequence[bytes]) -> Iterator[bytes]:
    paths = {path for view in distinct for path, own in view.files.items() if b"3" not in own[0].flags}
    for path in map(os.fsdecode, sorted(paths.difference(library))):
        if os.path.isfile(path):  # #line can name anything
            yield session.recorder.file(path).data


def _in_text(
    found: Survey, distinct: Sequence[View], in_pragmas: frozenset[bytes], project: bytes
) -> Iterator[tuple[str, Classes]]:
    seen = found.views
    touched = ", ".join(name.decode() for name in list(found.touched)[:4])
    cause = f" (by {touched})" if touched else ""
    yield f"which files are included{cause}", classes_of(tuple(view.order()) for view in seen)
    yield f"what the preprocessor reports{cause}", classes_of(view.messages for view in seen)
    kept = in_pragmas | (_macros_in_use(distinct, project) if touched else frozenset())
    for path in dict.fromkeys(path for view in distinct for path in view.files):
        if all(view.files.get(path) == seen[0].files.get(path) for view in distinct):
            continue
        texts = [views.text_of(view.files.get(path, ())) for view in seen]
        holds_only_macros = path.startswith(b"<") and not any(
            views.without_definitions(t).strip() for t in texts
        )
        if path in found.library or holds_only_macros:
            defined = (tuple(d for d in views.definitions(text) if d[0] in in_pragmas) for text in texts)
            yield "a macro in a #pragma", classes_of(defined)
        else:
            yield (
                f"the text of {os.fsdecode(path)}{cause}",
                classes_of(variation.canonical_texts(seen, path, kept)),
            )


def _macros_in_use(distinct: Sequence[View], project: bytes) -> frozenset[bytes]:
    """The same tokens through other macros have other columns in debug info, and may draw other warnings."""
    words = source_text.identifiers(re.sub(_DIRECTIVE, b"", project))
    tables = (macros.bodies(views.text_of(view.segments)) for view in distinct)
    return frozenset().union(*(macros.reachable(table, words) for table in tables))
