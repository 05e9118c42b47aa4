"""From a course site's download, a plain folder or one file, to the attempts in it."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import is_zipfile

from floatlab.classroom.attempts import Attempt
from floatlab.classroom.names import safe_id
from floatlab.classroom.sites import SITES, plain
from floatlab.classroom.sites.site import Upload
from floatlab.errors import InputError
from floatlab.grading.choice import MAX_STUDENT_BYTES, Candidate, Inspect, StudentFile, choose
from floatlab.grading.files import (
    MAX_FILE_BYTES,
    MB,
    File,
    disk_file,
    folder_files,
    open_zip,
    zip_files,
)
from floatlab.storage import digest

# A zip may expand to the larger of these two. Real notebooks shrink about tenfold.
MAX_EXPANSION = 100
ALWAYS_ALLOWED_BYTES = 1000 * MB


@dataclass(frozen=True)
class Download:
    """`site` says how the files are named, or `student` says whose they all are."""

    path: Path
    site: str | None = None
    student: str | None = None


@dataclass(frozen=True)
class Known:
    """The site and the ids of earlier downloads and the roster, which help to read a name."""

    site: str = ""
    students: Collection[str] = ()


NOTHING_KNOWN = Known()


def read_download(
    download: Download, inspect: Inspect, known: Known = NOTHING_KNOWN
) -> Iterator[tuple[Attempt, Candidate]]:
    """Each attempt with its file, reading one at a time. Those that a site named come first.

    A fault in one student's files becomes their attempt's `problem`. A fault in the download
    itself is an InputError, raised before the first attempt.
    """
    with contextlib.ExitStack() as stack:
        try:
            groups = _grouped(_uploads(download, _list(download, stack), inspect, known))
            _refuse_expansion(download.path, groups)
            for uploads in groups:
                if not uploads[0].site:
                    plain.refuse_section(uploads, inspect)
        except InputError as error:
            raise InputError(f"{download.path}: {error}") from error
        for uploads in groups:
            yield read_attempt(uploads, inspect, download.path.resolve().name)


def read_attempt(
    uploads: Sequence[Upload], inspect: Inspect, source: str
) -> tuple[Attempt, Candidate]:
    """The attempt that these files make together."""
    own = [upload for upload in uploads if upload.filename and not upload.file.is_folder]
    chosen, note = choose((StudentFile(u.file, u.filename, u.order) for u in own), inspect)
    upload = next((each for each in own if each.order == chosen.age[0]), uploads[0])
    attempt = Attempt(
        upload.student,
        digest(chosen.content),
        source=source if chosen.name in ("", source) else f"{chosen.name} in {source}",
        label=upload.student,
        name=upload.name if upload.site else "",
        site=upload.site,
        order=upload.order,
        submitted=upload.submitted,
        late=upload.late,
        problem=chosen.problem,
        typed_id=chosen.found.typed_id,
        note=note,
        uploaded_as=upload.filename,
    )
    return attempt, chosen


def _list(download: Download, stack: contextlib.ExitStack) -> list[File]:
    source = download.path
    if source.is_dir():
        files = list(folder_files(source))
        if len(files) == 1 and files[0].path.lower().endswith(".zip"):
            # The folder that a site's zip was saved to, unless it is one student's own zip.
            with contextlib.suppress(InputError, OSError):
                inside = _list(Download(source / files[0].path), stack)
                if any(site.matches(inside) for site in SITES.values()):
                    return inside
    elif not source.exists():
        raise InputError("there is no such file or folder")
    elif source.suffix.lower() == ".ipynb" or (download.student and not is_zipfile(source)):
        files = [disk_file(source.resolve(), source.resolve().parent)]
    else:
        files = zip_files(stack.enter_context(open_zip(source)))
    # An empty folder stays, since it may be all that a student handed in.
    parents = {file.parts[:n] for file in files for n in range(len(file.parts))}
    return sorted(
        (file for file in files if not (file.is_folder and file.parts in parents)),
        key=lambda file: file.parts,
    )


def _uploads(download: Download, files: list[File], inspect: Inspect, known: Known) -> list[Upload]:
    if not files:
        raise InputError("it holds no submissions")
    if download.student:
        return [_stated_upload(file, safe_id(download.student)) for file in files]
    from_site = download.site != "plain" and _site_uploads(files, download.site, known)
    return from_site or plain.read_uploads(files, inspect)


def _stated_upload(file: File, student: str) -> Upload:
    """If a site named the file its lateness stands, and its order if the student is the same."""
    upload = Upload(file, student, "", file.path)
    for site in SITES.values():
        if matches := site.matches([file]):
            [named] = site.read_uploads(matches, [student])
            order = named.order if named.student == student else 0
            return replace(upload, late=named.late, submitted=named.submitted, order=order)
    return upload


def _site_uploads(files: list[File], asked: str | None, known: Known) -> list[Upload] | None:
    """The uploads in a course site's download, or None if the names follow no site's pattern."""
    readings = [(site, site.matches(files)) for key, site in SITES.items() if asked in (None, key)]
    site, matches = max(readings, key=lambda reading: len(reading[1]))
    if not matches and asked:
        raise InputError(f"no file in it is named as {site.name} names them; leave out --site")
    if not matches:
        return None
    uploads = site.read_uploads(matches, known.students)
    homes = {match.file.parts[: match.depth] for match in matches}
    matched = {match.file for match in matches}
    # Anything else was added by hand, such as a notebook that came by email.
    others = [
        plain.read_upload(f, max((len(h) for h in homes if f.parts[: len(h)] == h), default=0))
        for f in files
        if f not in matched and f.parts not in homes
    ]
    if not asked and _fit_by_chance(uploads, others, homes, is_usual=uploads[0].site == known.site):
        return None
    if not asked and site.lookalike and all(site.lookalike.fullmatch(m.found[0]) for m in matches):
        raise InputError(
            f"{matches[0].file.path} may be named by {site.name}, or by a person. "
            f"Say which, with --site {uploads[0].site} or --site plain."
        )
    first: dict[str, Upload] = {}
    for upload in uploads:
        if (other := first.setdefault(upload.student, upload)).name != upload.name:
            raise InputError(
                f"read as {site.name}'s, {other.file.path} and {upload.file.path} are both by "
                f"student {upload.student}, under two names. If each file is named for its "
                "student, add --site plain. If not, take one out and grade it with --student ID."
            )
    return uploads + others


def _fit_by_chance(
    uploads: list[Upload], others: list[Upload], homes: set[tuple[str, ...]], is_usual: bool
) -> bool:
    """The name "ada/lab_1_2_x.ipynb" fits Canvas's pattern, but then the class does not."""
    students = len({upload.student for upload in uploads})
    folders = {upload.file.parts[0] for upload in others if len(upload.file.parts) > 1}
    a_folder_each = all(homes) and students == len(homes) and folders - {h[0] for h in homes}
    outnumbered = 2 * students < len({upload.student for upload in others}) and not is_usual
    return bool(students < len(homes) or a_folder_each or outnumbered)


def _grouped(uploads: list[Upload]) -> list[list[Upload]]:
    """The files of each attempt. Blackboard lists several attempts, each with its time."""
    groups = defaultdict(list)
    for upload in uploads:
        groups[not upload.site, upload.student, str(upload.submitted)].append(upload)
    return [groups[key] for key in sorted(groups)]


def _refuse_expansion(source: Path, groups: list[list[Upload]]) -> None:
    if source.is_dir():
        return
    # Only what will be read counts, so that one student's huge file cannot stop the class.
    total = sum(
        min(MAX_STUDENT_BYTES, sum(u.file.size for u in uploads if u.file.size <= MAX_FILE_BYTES))
        for uploads in groups
    )
    limit = max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * source.stat().st_size)
    if total > limit:
        raise InputError(
            f"the zip would expand to {total // MB:,} MB, past the limit of {limit // MB:,} MB"
        )
