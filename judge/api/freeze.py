"""Pre-registers a study."""

from judge.readers.study.inputs import load_protocol
from judge.readers.study.study_files import read_study, study_file_of
from judge.readers.tables.text import AnyPath
from judge.records.folder import runs_in
from judge.records.registration import Frozen, write_frozen
from judge.run.connection import load_keys, redactor_for
from judge.run.describing import hashes_of
from synthesis.llm.prices import warn_of_lifetimes


def freeze(study: AnyPath, *, replace: bool = False) -> Frozen:
    """Pre-register a study's protocol, so that a run which departs from it is marked exploratory.

    Args:
        study: A study file, or its folder.
        replace: Whether to register anew a study that was frozen before.

    Returns:
        The pre-registration, which is also written to a .frozen.json file beside the study.

    Raises:
        InputError: The study cannot be read, or it has changed since it was frozen and `replace` is
            not set.
    """
    path = study_file_of(study)
    spec = read_study(path)
    load_keys(path.parent)
    protocol = load_protocol(spec, path.parent, redactor_for(spec))
    warn_of_lifetimes(spec.every_model())
    hashes = hashes_of(protocol)
    beside = [*runs_in(path.parent), *runs_in(path.parent / "runs")]
    earlier = (run.hashes["tasks"] == hashes["tasks"] for _, run in beside)
    return write_frozen(path, hashes, protocol.study.repeats, sum(earlier), replace)
