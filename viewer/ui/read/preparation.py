"""Loads models and compiles what they need, on a worker, so that nothing waits under the reader's mouse."""

from viewer.errors import InputError
from viewer.imaging.image import Image
from viewer.opinion.card import InputSpec
from viewer.opinion.library import find_model
from viewer.opinion.model import Model, load_model

_rehearsed: set[InputSpec] = set()


def prepare_models(names_or_files: list[str]) -> dict[str, Model | str]:
    """Each model, or why there is none: texture and outlines work either way."""
    from viewer.lungs.nodules import correction, outline, volume  # noqa: F401
    from viewer.opinion import consult, reasons  # noqa: F401
    from viewer.texture.features import warm_up

    warm_up()
    outline.warm_up()
    outcomes: dict[str, Model | str] = {}
    for key in names_or_files:
        try:
            outcomes[key] = load_model(find_model(key))
        except InputError as error:
            outcomes[key] = str(error)
    _rehearse(
        [model for model in outcomes.values() if isinstance(model, Model) and model.card.kind != "slice"]
    )
    return outcomes


def _rehearse(models: list[Model]) -> None:
    """One opinion of each on a whole slice, in each type of pixels."""
    from viewer.imaging.phantom import LESIONS, Phantom
    from viewer.opinion.consult import read_rectangle

    if not (models := [model for model in models if model.card.inputs not in _rehearsed]):
        return
    phantom, (x, y, z) = Phantom(size=256), LESIONS[0].centre_mm
    hu = phantom.slice_hu(phantom.index_at(z))
    for pixels in (hu, hu.astype("f4")):
        image = Image(pixels, True, (phantom.pixel_mm,) * 2)
        for model in models:
            read_rectangle(model, image, phantom.square_at(x, y, 26), model.card.kind)
    _rehearsed.update(model.card.inputs for model in models)
