import torch, transformers
from pathlib import Path
from fairdesk.audit.plan import Plan
from fairdesk.models import hardware
from fairdesk.models.checkpoint import Checkpoint
from fairdesk.models.decoding import LocalEngine, Pace
from fairdesk.models.paged import ATTENTION, PagedBackend
from fairdesk.models.protocols import Identity
from fairdesk.models.tokens import TokenizerText


def open_huggingface(plan: Plan, folder: Path) -> LocalEngine:
    device = hardware.choose_device(plan.device)
    hardware.keep_freed_memory()
    checkpoint = Checkpoint(plan.model, folder)
    tokenizer = checkpoint.tokenizer()
    model = checkpoint.model(device, torch.float32)
    config = model.config
    text = TokenizerText(
        tokenizer, plan, config.vocab_size, config.max_position_embeddings, [tokenizer.eos_token_id]
    )
    model.set_attn_implementation(ATTENTION)
    versions = {"torch": str(torch.__version__), "transformers": transformers.__version__}
    identity = Identity(
        plan.model,
        "transformers",
        checkpoint.revision,
        checkpoint.weights_hash(),
        "float32",
        str(device),
        versions,
    )
    return LocalEngine(PagedBackend(model, 12000), text, plan.decoding, Pace(384, 4800), identity)
