"""PyTorch's side of the chat benchmark: reads its work on stdin, prints log-probabilities and timings as JSON."""

import json
import os
import sys
import time

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

Messages = list[dict[str, str]]
LIKELIEST = 1000


def main() -> None:
    work = json.load(sys.stdin)
    tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
    model = AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype=torch.bfloat16).eval()

    def prompt(messages: Messages) -> str:
        return str(
            tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, enable_thinking=False)
        )

    def probe(messages: Messages, start: str) -> tuple[int, dict[str, float]]:
        asked, begun = (tokenizer.encode(text, add_special_tokens=False) for text in (prompt(messages), start))
        best = model(torch.tensor([asked + begun])).logits[0, -1].float().log_softmax(-1).topk(LIKELIEST)
        pairs = zip(best.indices.tolist(), best.values.tolist(), strict=True)
        return len(asked), {tokenizer.decode([token]): logprob for token, logprob in reversed(list(pairs))}

    def written(requests: list[Messages]) -> int:
        """One batch, whose shared prefix is read once."""
        prompts = [tokenizer.encode(prompt(messages), add_special_tokens=False) for messages in requests]
        prefix = list(os.path.commonprefix(prompts))[:-1]
        cache = model(torch.tensor([prefix]), use_cache=True, logits_to_keep=1).past_key_values
        cache.batch_repeat_interleave(len(prompts))
        longest, pad = max(map(len, prompts)), tokenizer.pad_token_id
        ids = [prefix + [pad] * (longest - len(each)) + each[len(prefix) :] for each in prompts]
        mask = [[1] * len(prefix) + [0] * (longest - len(each)) + [1] * (len(each) - len(prefix)) for each in prompts]
        outputs = model.generate(
            torch.tensor(ids),
            attention_mask=torch.tensor(mask),
            past_key_values=cache,
            use_cache=True,
            max_new_tokens=work["max_tokens"],
            do_sample=False,
        )
        return int((outputs[:, longest:] != pad).sum())

    with torch.inference_mode():
        probes = [probe(*each) for each in work["probes"]]
        started = time.perf_counter()
        tokens = written(work["requests"]) if work["requests"] else 0
    print(json.dumps({"probes": probes, "tokens": tokens, "seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main()
