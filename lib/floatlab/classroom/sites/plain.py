"""Files that no site has named: `<student>.ipynb`, or `<student>/<any name>`."""

import re
from collections.abc import Iterator, Sequence

from floatlab.classroom.names import safe_id, squash
from floatlab.classroom.sites.site import Upload
from floatlab.errors import InputError
from floatlab.grading.assignment import Inspection
from floatlab.grading.choice import Inspect, StudentFile, choose
from floatlab.grading.files import File

ENDINGS = re.compile(r"(?i)(\.(ipynb|json|txt|csv|md|zip|tar|gz|7z|rar|pdf|html?|py|docx?))+$")
MOST_DRAFTS = 5  # A folder with more differently named notebooks than this is a class's.


def read_upload(file: File, depth: int = 0) -> Upload:
    """The file's owner is named below `depth` wrapper folders."""
    owner, *inside = file.parts[depth:]
    if inside or file.is_folder:
        return Upload(file, safe_id(owner), owner, "/".join(inside))
    # Only known endings go, since an id may have a dot of its own: "ada.king.ipynb.txt".
    name = ENDINGS.sub("", owner)
    return Upload(file, safe_id(name), name, owner)


def without_copy_mark(name: str) -> str:
    """Gives "hw" for "hw (1)" and for "hw-Copy2"."""
    return re.sub(r"(?i)( ?\(\d+\)|[ -]+copy ?\d*)+$", "", name)


def read_uploads(files: Sequence[File], inspect: Inspect, depth: int = 0) -> list[Upload]:
    """A folder that stands alone may be one student's, or a wrapper around the whole class."""
    uploads = [read_upload(file, depth) for file in files]
    inner = [file for file in files if len(file.parts) > depth + 1]
    beside = [upload for upload in uploads if len(upload.file.parts) == depth + 1]
    folders = {file.parts[depth] for file in inner}
    if len(folders) != 1 or depth > 8 or any(_notebooks(beside, inspect)):
        return uploads
    unwrapped = read_uploads(inner, inspect, depth + 1)
    return unwrapped + beside if _holds_a_class(folders.pop(), unwrapped, inspect) else uploads


def _notebooks(uploads: Sequence[Upload], inspect: Inspect) -> Iterator[tuple[Upload, Inspection]]:
    for upload in uploads:
        if upload.filename and not upload.file.is_folder and "solutions" not in upload.file.parts:
            chosen, _ = choose([StudentFile(upload.file, upload.filename)], inspect)
            if not chosen.problem:
                yield upload, chosen.found


def _holds_a_class(folder: str, uploads: Sequence[Upload], inspect: Inspect) -> bool:
    """The ids that are typed in the notebooks tell a class from one student's drafts."""
    if re.search(r"(?i)submi[st]|download", folder):
        return True
    found: dict[str, Inspection] = {}
    for upload, inspection in _notebooks(uploads, inspect):
        if inspection.is_answered or without_copy_mark(upload.name) not in found:
            found[without_copy_mark(upload.name)] = inspection
        if len(found) > MOST_DRAFTS:
            return True
    typed = {squash(each.typed_id) for each in found.values() if each.is_answered}
    if len(found) < 2 or squash(folder) in typed:
        return False
    if len(typed - {""}) > 1 or typed & set(map(squash, found)):
        return True
    if typed and "" not in typed:
        return False
    raise InputError(
        f"it is unclear whether the folder {folder!r} is one student's or a class's, since not "
        f"all of {', '.join(found)} have an id typed in them. For a class, name that folder "
        "itself. For one student, add --student ID."
    )


def refuse_section(uploads: Sequence[Upload], inspect: Inspect) -> None:
    """A folder of several people's work must not be graded as one student's drafts."""
    notebooks = [upload for upload in uploads if upload.filename.lower().endswith(".ipynb")]
    owners: dict[str, str] = {}
    for upload, found in _notebooks(notebooks[:100] if len(notebooks) > 1 else [], inspect):
        if found.typed_id and not found.is_solution:
            owners.setdefault(found.typed_id, upload.filename)
        if len(owners) > 1:
            first, second = owners.values()
            raise InputError(
                f"{upload.name or upload.student!r} is taken for one student, but {first!r} and "
                f"{second!r} there have different student ids. If it is a section, grade each "
                "section's folder in turn. If not, take out the notebook that does not count."
            )
