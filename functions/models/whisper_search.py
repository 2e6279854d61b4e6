"""Choosing Whisper's tokens: greedily for a batch of windows, or by beam search for one."""

import dataclasses
from dataclasses import dataclass
from typing import Any


@dataclass
class Draft:
    """One reading of one window."""

    language: str
    no_speech: float
    temperature: float
    most_tokens: float
    tokens: list[int] = dataclasses.field(default_factory=list)
    logprob: float = 0.0

    @property
    def mean_logprob(self) -> float:
        return self.logprob / (len(self.tokens) + 1)


class Decoder:
    """Whisper's decoder part of the way through some rows. `logits` are for the next token."""

    def __init__(self, model: Any, sound: Any, end_id: int) -> None:
        from transformers.generation.logits_process import WhisperTimeStampLogitsProcessor

        self.model, self.sound, self.end_id = model, sound, end_id
        self.cache: Any = None
        self.logits: Any = None
        config = model.generation_config
        controls = range(end_id + 1, config.no_timestamps_token_id + 1)
        self._banned = self._tensor([*(config.suppress_tokens or []), *controls])
        self._time_rules = WhisperTimeStampLogitsProcessor(config, begin_index=0)

    def read(self, ids: list[list[int]]) -> None:
        # Given by position, since its keyword differs between releases of transformers.
        out = self.model.model.decoder(
            self._tensor(ids), None, self.sound, self.cache, use_cache=True
        )
        self.cache = out.past_key_values
        self.logits = self.model.proj_out(out.last_hidden_state[:, -1]).float()

    def allowed_logits(self, drafts: list[Draft]) -> Any:
        self.logits[:, self._banned] = -float("inf")
        return self._time_rules(self._tensor([draft.tokens for draft in drafts]), self.logits)

    def keep(self, rows: list[int], same_sound: bool = False) -> None:
        """Go on with these rows. Rows that all hear one sound need not copy its large cache."""
        chosen = self._tensor(rows)
        if same_sound and len(rows) == len(self.sound):
            self.cache.self_attention_cache.batch_select_indices(chosen)
        else:
            self.cache.batch_select_indices(chosen)
            self.sound = self.sound[chosen]

    def _tensor(self, ids: list[Any]) -> Any:
        import torch

        return torch.tensor(ids, dtype=torch.long, device=self.model.device)


def greedy(decoder: Decoder, drafts: list[Draft]) -> list[Draft]:
    """Fill in the drafts. A row that has ended leaves the batch."""
    import torch

    dice, rows = torch.Generator(decoder.model.device).manual_seed(0), drafts
    while True:
        logits = decoder.allowed_logits(rows)
        if temperature := rows[0].temperature:
            chosen = torch.multinomial((logits / temperature).softmax(-1), 1, generator=dice)
        else:
            chosen = logits.argmax(-1, keepdim=True)
        logprobs = logits.log_softmax(-1).gather(1, chosen).flatten().tolist()
        going = []
        for at, (draft, token) in enumerate(zip(rows, chosen.flatten().tolist(), strict=True)):
            draft.logprob += logprobs[at]
            if token != decoder.end_id:
                draft.tokens.append(token)
                going += [at] if len(draft.tokens) < draft.most_tokens else []
        if not going:
            return drafts
        if len(going) < len(rows):
            rows = [rows[at] for at in going]
            decoder.keep(going)
        decoder.read([draft.tokens[-1:] for draft in rows])


def beam_search(decoder: Decoder, start: Draft, width: int) -> list[Draft]:
    """The readings that reached their end, out of the `width` likeliest at each step."""
    beams, ended = [start], list[Draft]()
    while len(ended) < width and len(beams[0].tokens) < start.most_tokens:
        logprobs, tokens = decoder.allowed_logits(beams).log_softmax(-1).topk(width + 1)
        steps = [
            (beam.logprob + logprob, row, token)
            for row, beam in enumerate(beams)
            for logprob, token in zip(logprobs[row].tolist(), tokens[row].tolist(), strict=True)
        ]
        rows, longer = list[int](), list[Draft]()
        for logprob, row, token in sorted(steps, reverse=True):
            if token == decoder.end_id:
                ended.append(dataclasses.replace(beams[row], logprob=logprob))
                continue
            written = [*beams[row].tokens, token]
            longer.append(dataclasses.replace(beams[row], tokens=written, logprob=logprob))
            rows.append(row)
            if len(longer) == width:
                break
        beams = longer
        decoder.keep(rows, same_sound=True)
        decoder.read([beam.tokens[-1:] for beam in beams])
    return ended
