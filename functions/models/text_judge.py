"""A small language model that reads text only, asked for a verdict."""

import functools
from dataclasses import dataclass, field
from typing import Any

from shokado.functions.models.engines.chat import as_plain_text
from shokado.functions.models.loading import device, dtype, from_hub, load_once
from shokado.functions.runtime.runners import Model

ANSWER_TOKENS = 32


@dataclass(frozen=True)
class Question:
    model: str
    turns: tuple[tuple[str, str], ...]  # Each one's role and text.
    # Answers of one token each. Given these, the model writes nothing, and they are weighed.
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Answer:
    text: str = ""
    logits: dict[str, float] = field(default_factory=dict)


@load_once
def load_judge(name: str) -> tuple[Any, Any]:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = from_hub(AutoModelForCausalLM, name, dtype=dtype())
    return from_hub(AutoTokenizer, name), model.to(device()).eval()


def _prompt(tokenizer: Any, turns: list[tuple[str, str]]) -> str:
    """Some templates take a string. Llama Guard's takes parts, and writes nothing for a string."""
    as_strings = [{"role": role, "content": text} for role, text in turns]
    as_parts = [{"role": role, "content": [{"type": "text", "text": text}]} for role, text in turns]
    render = functools.partial(
        tokenizer.apply_chat_template,
        add_generation_prompt=True,
        tokenize=False,
        enable_thinking=False,
    )
    is_read = render(as_strings) != render([turn | {"content": ""} for turn in as_strings])
    return str(render(as_strings if is_read else as_parts))


def _answer(question: Question) -> Answer:
    import torch

    tokenizer, model = load_judge(question.model)
    own = [token.content for token in tokenizer.added_tokens_decoder.values()]
    prompt = _prompt(tokenizer, [(role, as_plain_text(text, own)) for role, text in question.turns])
    inputs = tokenizer(prompt, add_special_tokens=False, return_tensors="pt").to(model.device)
    with torch.inference_mode():
        if question.choices:
            logits = model(**inputs, logits_to_keep=1).logits[0, -1]
            ids = {c: tokenizer.encode(c, add_special_tokens=False)[0] for c in question.choices}
            return Answer(logits={choice: float(logits[at]) for choice, at in ids.items()})
        written = model.generate(**inputs, max_new_tokens=ANSWER_TOKENS, do_sample=False)
    start = inputs["input_ids"].shape[1]
    return Answer(tokenizer.decode(written[0, start:], skip_special_tokens=True))


def _judge(questions: list[Question]) -> list[Answer]:
    return [_answer(question) for question in questions]


JUDGE_TEXT = Model("judge_text", "Text", _judge, max_batch=4)
