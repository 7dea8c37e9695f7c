"""Any image-text-to-text model of transformers. Its answer is read from the logits, so it is never malformed."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from PIL import Image

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.libraries import require_extra
from dreamavoid_gym.vlms.patience import NoAnswerError
from dreamavoid_gym.vlms.prompt import Clip, Part


class LocalVlm:
    def __init__(self, name: str) -> None:
        self.name, self._library = name, require_extra("transformers", "dino")

    def affirms(self, parts: Sequence[Part]) -> bool:
        return self.log_odds(parts) > 0

    def log_odds(self, parts: Sequence[Part]) -> float:
        """Return log P(yes) − log P(no) for the first word of the answer."""
        processor, model = self._loaded
        items = [item for part in parts for item in (part.frames if isinstance(part, Clip) else [part])]
        content = [
            {"type": "text", "text": item}
            if isinstance(item, str)
            else {"type": "image", "image": Image.fromarray(item)}
            for item in [*items, " Answer Yes or No."]
        ]
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )
        room = getattr(model.config.get_text_config(), "max_position_embeddings", math.inf)
        if (tokens := inputs["input_ids"].shape[1]) > room:
            raise DreamAvoidError(f"The prompt has {tokens} tokens, but {self.name} reads {room}. Use fewer --shots.")
        step = model.generate(
            **inputs.to(model.device, model.dtype), max_new_tokens=1, output_logits=True, return_dict_in_generate=True
        )
        yes, no = (step.logits[0][0, self._tokens(word)].float().logsumexp(0) for word in ("Yes", "No"))
        if not math.isfinite(yes - no):
            raise NoAnswerError(f"{self.name} gave NaN or infinity.")
        return float(yes - no)

    def _tokens(self, word: str) -> list[int]:
        spellings = (word, word.lower(), f" {word}", f" {word.lower()}")
        return sorted({self._loaded[0].tokenizer.encode(each, add_special_tokens=False)[-1] for each in spellings})

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        """On first use, so that a run with nothing left to do loads nothing."""
        import torch

        try:
            processor = self._library.AutoProcessor.from_pretrained(self.name, trust_remote_code=False)
            model = self._library.AutoModelForImageTextToText.from_pretrained(self.name, trust_remote_code=False)
        except (ImportError, OSError, ValueError) as error:
            raise DreamAvoidError(f"Cannot load the vision-language model {self.name!r}: {error}") from error
        # SmolVLM would enlarge each small picture and cut it into 17.
        processor.image_processor.do_image_splitting = False
        return processor, (model.cuda() if torch.cuda.is_available() else model.float()).eval()
