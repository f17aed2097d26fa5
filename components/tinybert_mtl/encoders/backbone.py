"""Which pretrained model to start from."""

from pathlib import Path

from wasabi import msg

USE_DEFAULT = "default"
DEFAULT = "huawei-noah/TinyBERT_General_4L_312D"
STAND_IN = "cross-encoder/ms-marco-MiniLM-L6-v2"


def resolve_backbone(requested: str) -> str:
    """The stand-in replaces the default only, and only if the hub refuses it. A name the user gave stays."""
    if requested != USE_DEFAULT:
        return requested
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(DEFAULT, "config.json")
    except Exception as error:
        # The client reports a 403 as a connection problem, with the response on the error's cause.
        responses = (getattr(cause, "response", None) for cause in (error, error.__cause__))
        if not any(getattr(response, "status_code", None) in (403, 404) for response in responses):
            raise OSError(
                f"Could not reach the Hugging Face hub for {DEFAULT}. Check the connection, or give a folder as the "
                "backbone."
            ) from error
        msg.warn(f"The hub refuses {DEFAULT}. Training the stand-in {STAND_IN} instead.")
        return STAND_IN
    return DEFAULT


def public_name(backbone: str) -> str:
    """The backbone's name as it is published in the meta: a folder loses its local path."""
    folder = Path(backbone)
    return folder.resolve().name if folder.is_dir() else backbone
