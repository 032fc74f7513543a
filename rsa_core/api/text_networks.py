"""The layers of a pretrained language model as models. It needs PyTorch and Transformers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rsa_core.base import Array, InputError, Progress, check_choice, checked, chunks, limits
from rsa_core.geometry.features import BY_PRODUCTS, distances_by_products
from rsa_core.learning.networks import NEEDS_EXTRA
from rsa_core.rdms import RDMs

OUTPUT = "output"
TOKENS_AT_ONCE = 4096


@checked
def text_model(
    network: str, texts: Mapping[str, str], layers: Sequence[str] = (), metric: str = "sqeuclidean"
) -> RDMs:
    """An RDM for each layer of a language model, from each condition's word or sentence.

    A text's features are the mean over its tokens. Each text is read alone and whole.

    Parameters
    ----------
    network : str
        A name at Hugging Face, such as "sentence-transformers/all-MiniLM-L6-v2", or a folder. Its
        weights must be safetensors, and no code of its own is run.
    texts : dict or Series
        By condition.
    layers : list of str or int
        Numbers, from 0 for the embeddings; or names of modules. By default the model's "output".
    metric : {"sqeuclidean", "euclidean", "cosine", "correlation"}
        Squared Euclidean distances are per unit.

    Returns
    -------
    RDMs
        Named by layer. `encode` takes one as a feature space.
    """
    check_choice("metric for a network", metric, BY_PRODUCTS)
    limits.check(len(texts), limits.CONDITIONS, "There are {} texts", "Keep those of the data.")
    if len(texts) < 2 or not all(text.strip() for text in texts.values()):
        raise InputError("A language model needs two conditions or more, and a text for each.")
    torch, tokenizer, model = _load(network)
    tokens, layers = tokenizer(list(texts.values()), verbose=False)["input_ids"], layers or [OUTPUT]
    most = min(tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", 10**6))
    for condition, own in zip(texts, tokens, strict=True):
        limits.check(len(own), most, f'The text of "{condition}" has {{}} tokens', "Shorten it.")
    with torch.inference_mode():
        features = _mean_activations(torch, model, tokens, layers, network)
    values = []
    for table in features:
        distances = distances_by_products([table], metric)
        values.append(distances / table.shape[1] if metric == "sqeuclidean" else distances)
    info = {"network": network, "metric": metric, "torch": str(torch.__version__)}
    return RDMs(values, texts, layers, info)


def _mean_activations(
    torch: Any, model: Any, tokens: list[list[int]], layers: Sequence[str], network: str
) -> list[Array]:
    """Texts of one length go together, so that none is padded."""
    modules, seen = dict(model.named_modules()), dict[str, Any]()
    numbers = map(str, range(model.config.num_hidden_layers + 1))
    known = [OUTPUT, *numbers, *filter(None, modules)]

    def keep(layer: str, output: Any) -> None:
        seen[layer] = (output[0] if isinstance(output, tuple | list) else output).clone()

    for layer in layers:
        check_choice(f"layer of {network} called", layer, known)
        if layer in modules:
            modules[layer].register_forward_hook(lambda _, __, out, name=layer: keep(name, out))
    lengths, progress = np.array(list(map(len, tokens))), Progress("Texts", len(tokens))
    rows: dict[str, dict[int, Array]] = {layer: {} for layer in layers}
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for batch in (alike[part] for part in chunks(len(alike), TOKENS_AT_ONCE // length)):
            result = model(torch.tensor([tokens[i] for i in batch]), output_hidden_states=True)
            seen.update({str(i): state for i, state in enumerate(result.hidden_states)})
            seen[OUTPUT] = result.last_hidden_state
            for layer in layers:
                if layer not in seen or seen[layer].shape[:-1] != (len(batch), length):
                    raise InputError(f'"{layer}" gives no output for each token. Name another.')
                rows[layer].update(zip(batch, seen[layer].float().mean(1).numpy(), strict=True))
            progress(len(batch))
    return [np.array([own[i] for i in range(len(tokens))]) for own in rows.values()]


def _load(network: str) -> tuple[Any, Any, Any]:
    try:
        import torch
        import transformers
    except ImportError:
        raise InputError(NEEDS_EXTRA) from None
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(network, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(
            network, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
        )
    except Exception as error:  # the hub's client has errors of its own
        raise InputError(
            f'The language model "{network}" cannot be loaded: {error}. Give its name at Hugging '
            "Face, such as sentence-transformers/all-MiniLM-L6-v2, and run once with access to the "
            "internet."
        ) from None
    return (
        torch,
        tokenizer,
        (model.get_encoder() if model.config.is_encoder_decoder else model).eval(),
    )
