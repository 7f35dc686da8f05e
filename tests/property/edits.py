"""Random edits. Each changes the model, and describes the same change to a real checkout."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from random import Random
from typing import Literal

from projects import (
    BIT_PATTERN,
    BUILD_SYSTEMS,
    CFLAGS_VALUE,
    IGNORED_FILES,
    MODE_FILES,
    PART_SOURCE,
    VALUE_HEADERS,
    File,
    Project,
    find_value_header,
    get_comment_prefix,
    is_generator_enabled,
    read_bit,
)

Mtime = Literal["current", "older", "preserved"]


@dataclass
class Edit:
    """How a checkout gets to the model's new state."""

    description: str
    mtime: Mtime = "current"  # Of the files that are written.
    renames: list[tuple[str, str]] = field(default_factory=list)
    # The text that src/core.c has until the compiler has read it; the model has its final text.
    core_before_build: str | None = None


def invert_bit(project: Project, path: str) -> None:
    file = project.files[path]
    text = BIT_PATTERN.sub(str(1 - read_bit(project, path)), file.text, count=1)
    project.files[path] = replace(file, text=text)


def list_parts(project: Project, suffix: str) -> list[str]:
    return sorted(p for p in project.files if p.startswith("src/parts/") and p.endswith(suffix))


def choose_source(project: Project, random: Random) -> str:
    paths = ["src/core.c", "data/input.txt", *list_parts(project, ".c")[:1]]
    paths += filter(None, [find_value_header(project)])
    paths.append(project.files["include/linked.h"].text.removeprefix("../"))
    if is_generator_enabled(project):
        paths.append("options/generated.h.in")
    return random.choice(paths)


def edit_content(project: Project, random: Random) -> Edit:
    path = choose_source(project, random)
    invert_bit(project, path)
    return Edit(f"edit {path}")


def edit_with_old_mtime(project: Project, random: Random) -> Edit:
    mtimes: list[Mtime] = ["older", "preserved"]
    return replace(edit_content(project, random), mtime=random.choice(mtimes))


def add_source(project: Project, random: Random) -> Edit:
    path = f"src/parts/part{random.randrange(1, 10**6)}.c"
    project.files[path] = File(PART_SOURCE)
    return Edit(f"add {path}")


def add_shadowing_header(project: Project, random: Random) -> Edit:
    current = find_value_header(project)
    if current == VALUE_HEADERS[0]:
        del project.files[current]
        return Edit(f"delete {current}")
    path = random.choice(
        VALUE_HEADERS[: VALUE_HEADERS.index(current)] if current else VALUE_HEADERS
    )
    project.files[path] = File(f"#define VALUE_BIT {1 - read_bit(project, current or '')}\n")
    return Edit(f"add {path}, which shadows {current}")


def delete_file(project: Project, random: Random) -> Edit:
    # One file stays in src/parts, as git does not track an empty directory.
    parts = list_parts(project, "")[1:]
    path = random.choice([*parts, find_value_header(project) or ""])
    del project.files[path]
    return Edit(f"delete {path}")


def restore_value_header(project: Project, random: Random) -> Edit:
    project.files["include/value.h"] = File(f"#define VALUE_BIT {random.randrange(2)}\n")
    return Edit("restore include/value.h", mtime="older")


def rename_files(project: Project, random: Random) -> Edit:
    if random.randrange(2):
        first, second = "variants/zero.h", "variants/one.h"
        renames = [(first, "swap"), (second, first), ("swap", second)]
    else:
        path = random.choice(list_parts(project, ""))
        renames = [(path, path + ".off" if path.endswith(".c") else path.removesuffix(".off"))]
    for source, destination in renames:
        project.files[destination] = project.files.pop(source)
    return Edit(", ".join(f"rename {old} to {new}" for old, new in renames), renames=renames)


def retarget_link(project: Project, random: Random) -> Edit:
    path = random.choice(["include/linked.h", "data/current"])
    target = project.files[path].text
    target = target.replace("zero", "one") if "zero" in target else target.replace("one", "zero")
    project.files[path] = File(target, is_link=True)
    return Edit(f"link {path} to {target}")


def change_mode(project: Project, random: Random) -> Edit:
    path = random.choice(MODE_FILES)
    is_executable = not project.files[path].is_executable
    project.files[path] = File("", is_executable=is_executable)
    return Edit(f"chmod {'+' if is_executable else '-'}x {path}")


def change_ignored_file(project: Project, random: Random) -> Edit:
    path = random.choice(IGNORED_FILES)
    if path not in project.files:
        project.files[path] = File(
            "#define LOCAL_BIT 1\n" if path.endswith(".h") else "DATA_BIT 1\n"
        )
        return Edit(f"add the ignored {path}")
    if random.randrange(2):
        del project.files[path]
        return Edit(f"delete the ignored {path}")
    invert_bit(project, path)
    return Edit(f"edit the ignored {path}")


def change_build_flag(project: Project, _: Random) -> Edit:
    path = BUILD_SYSTEMS[project.kind].build_file
    invert_bit(project, path)
    return Edit(f"change a flag in {path}")


def change_variable(project: Project, random: Random) -> Edit:
    name, value = random.choice([("CFLAGS", CFLAGS_VALUE), ("CPATH", "{cpath}")])
    if project.variables.pop(name, None):
        return Edit(f"unset {name}")
    project.variables[name] = value
    return Edit(f"set {name}")


def toggle_generated_file(project: Project, _: Random) -> Edit:
    system = BUILD_SYSTEMS[project.kind]
    lines = [system.generator_line, get_comment_prefix(project.kind) + system.generator_line]
    was_enabled = is_generator_enabled(project)
    old, new = lines if was_enabled else reversed(lines)
    project.files[system.build_file] = File(project.files[system.build_file].text.replace(old, new))
    return Edit(f"{'stop' if was_enabled else 'resume'} generating generated.h")


def edit_during_build(project: Project, random: Random) -> Edit:
    # The appended line makes the build compile the file.
    text = project.files["src/core.c"].text + f"int revision_{random.randrange(10**9)};\n"
    project.files["src/core.c"] = File(text)
    invert_bit(project, "src/core.c")
    return Edit("edit src/core.c while it is compiled", core_before_build=text)


def edit_documentation(project: Project, random: Random) -> Edit:
    """Keeps the verdict, so that `--since` may skip jobs and `reuse` may reuse a pass."""
    project.files["README.md"] = File(f"Revision {random.randrange(10**9)}\n")
    return Edit("edit README.md")


EDITS: dict[str, Callable[[Project, Random], Edit]] = {
    "content": edit_content,
    "mtime": edit_with_old_mtime,
    "add": add_source,
    "shadow": add_shadowing_header,
    "delete": delete_file,
    "rename": rename_files,
    "link": retarget_link,
    "mode": change_mode,
    "ignored": change_ignored_file,
    "flag": change_build_flag,
    "variable": change_variable,
    "generated": toggle_generated_file,
    "concurrent": edit_during_build,
    "documentation": edit_documentation,
}


def generate_edits(project: Project, random: Random, names: list[str]) -> Iterator[Edit]:
    """Applies one edit to `project` for each item. A quarter repeat an earlier kind of edit,
    which tends to undo it; the others come from a shuffled list of `names`."""
    used: list[str] = []
    remaining: list[str] = []
    while True:
        if find_value_header(project) is None:
            yield restore_value_header(project, random)
            continue
        remaining = remaining or random.sample(names, len(names))
        name = random.choice(used) if used and random.random() < 0.25 else remaining.pop()
        used.append(name)
        yield EDITS[name](project, random)
