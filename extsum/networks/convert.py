"""`extsum convert`: a copy of an encoder model or checkpoint that runs without torch."""

import shutil
from pathlib import Path

from extsum.common.disk import replacing
from extsum.common.errors import UserError
from extsum.networks.export import NotExportable, export
from extsum.networks.saved import load_encoder_model, save_weights
from extsum.scoring.graph import has_graphs
from extsum.scoring.saved import FROZEN_FILE, WEIGHTS_FILE, SavedModel


def convert(source: Path, target: Path) -> None:
    saved = SavedModel(source)
    if saved.is_light or has_graphs(saved):
        raise UserError(f"{source} already runs without torch")
    if target.exists() or target.is_symlink():
        raise UserError(f"{target} exists; name a new folder")
    model = load_encoder_model(saved)
    try:
        graphs = export(model)
    except NotExportable as error:
        raise UserError(f"{source} can run only with the train extra: {error}") from None
    with replacing(target, folder=True) as folder:
        for path in saved.shared.iterdir():
            if path.is_file() and path.name not in (FROZEN_FILE, WEIGHTS_FILE):
                shutil.copyfile(path, folder / path.name)
        save_weights(model.weights(), folder / WEIGHTS_FILE)
        graphs.save(folder)
