"""Each method's keywords. They are generated from the flags, which docs/flags.md explains."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from folkways._tables import Names, PathLike


class Run(TypedDict, total=False):
    concepts: Names | None
    cultures: Names | None
    theme: str | None
    attribute: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None
    column: str | None
    rounds: int | None
    samples: int | None
    strategy: Literal["adaptive", "fixed"] | None
    seed: int | None
    max_subjects: int | None
    max_followed: int | None
    only_cultures: Names | None
    exclude: Names | None
    pairs: bool | None
    fill_gaps: bool | None
    own_language: bool | None
    assertions_per_request: int | None
    max_words: int | None
    method: Literal["default", "mango"] | None
    judge: Literal["model", "local", "none"] | None
    summarizer: Literal["model", "medoid"] | None
    min_confidence: float | None
    preview: bool | None
    model: str | None
    provider: Literal["openai", "azure", "anthropic", "gemini", "deepseek", "groq", "openrouter", "vllm", "ollama"] | None
    base_url: str | None
    rpm: int | None
    tpm: int | None
    concurrency: int | None
    timeout: float | None
    price_in: float | None
    price_out: float | None
    temperature: float | None
    max_output_tokens: int | None
    reasoning_effort: str | None
    batch: bool | None
    queue: str | None
    api_key_env: str | None
    max_cost: float | None
    max_requests: int | None
    prices: PathLike | None
    retry_refused: bool | None
    abandon_batches: bool | None
    dry_run: bool | None
    prompts: PathLike | None
    config: PathLike | None
    aliases: PathLike | None
    yes: bool | None


class Crawl(TypedDict, total=False):
    concepts: Names | None
    cultures: Names | None
    theme: str | None
    attribute: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None
    column: str | None
    rounds: int | None
    samples: int | None
    strategy: Literal["adaptive", "fixed"] | None
    seed: int | None
    max_subjects: int | None
    max_followed: int | None
    only_cultures: Names | None
    exclude: Names | None
    pairs: bool | None
    fill_gaps: bool | None
    own_language: bool | None
    assertions_per_request: int | None
    max_words: int | None
    model: str | None
    provider: Literal["openai", "azure", "anthropic", "gemini", "deepseek", "groq", "openrouter", "vllm", "ollama"] | None
    base_url: str | None
    rpm: int | None
    tpm: int | None
    concurrency: int | None
    timeout: float | None
    price_in: float | None
    price_out: float | None
    temperature: float | None
    max_output_tokens: int | None
    reasoning_effort: str | None
    batch: bool | None
    queue: str | None
    api_key_env: str | None
    max_cost: float | None
    max_requests: int | None
    prices: PathLike | None
    retry_refused: bool | None
    abandon_batches: bool | None
    dry_run: bool | None
    prompts: PathLike | None
    config: PathLike | None
    aliases: PathLike | None
    yes: bool | None


class Add(TypedDict, total=False):
    map: Mapping[str, str] | None
    config: PathLike | None
    aliases: PathLike | None
    yes: bool | None


class Consolidate(TypedDict, total=False):
    method: Literal["default", "mango"] | None
    judge: Literal["model", "local", "none"] | None
    summarizer: Literal["model", "medoid"] | None
    model: str | None
    provider: Literal["openai", "azure", "anthropic", "gemini", "deepseek", "groq", "openrouter", "vllm", "ollama"] | None
    base_url: str | None
    rpm: int | None
    tpm: int | None
    concurrency: int | None
    timeout: float | None
    price_in: float | None
    price_out: float | None
    temperature: float | None
    max_output_tokens: int | None
    reasoning_effort: str | None
    batch: bool | None
    queue: str | None
    api_key_env: str | None
    max_cost: float | None
    max_requests: int | None
    prices: PathLike | None
    retry_refused: bool | None
    abandon_batches: bool | None
    dry_run: bool | None
    prompts: PathLike | None
    config: PathLike | None
    aliases: PathLike | None
    yes: bool | None


class Verify(TypedDict, total=False):
    checks: Literal["confidence", "correctness", "agreement", "specificity", "stereotype"] | Sequence[Literal["confidence", "correctness", "agreement", "specificity", "stereotype"]] | None
    against: PathLike | Sequence[PathLike] | None
    replace_sources: bool | None
    top: int | None
    sample: float | str | None
    seed: int | None
    votes: int | None
    other_cultures: int | None
    no_explanations: bool | None
    flagger: Literal["local", "model", "both"] | None
    min_freq: int | None
    min_confidence: float | None
    min_correctness: float | None
    min_agreement: float | None
    min_specificity: float | None
    min_attestation: float | None
    concept: str | Sequence[str] | None
    category: str | Sequence[str] | None
    attribute: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None
    supported_by: str | Sequence[str] | None
    min_models: int | None
    review: Literal["unreviewed", "accepted", "disputed", "rejected"] | Sequence[Literal["unreviewed", "accepted", "disputed", "rejected"]] | None
    model: str | None
    provider: Literal["openai", "azure", "anthropic", "gemini", "deepseek", "groq", "openrouter", "vllm", "ollama"] | None
    base_url: str | None
    rpm: int | None
    tpm: int | None
    concurrency: int | None
    timeout: float | None
    price_in: float | None
    price_out: float | None
    temperature: float | None
    max_output_tokens: int | None
    reasoning_effort: str | None
    batch: bool | None
    queue: str | None
    api_key_env: str | None
    max_cost: float | None
    max_requests: int | None
    prices: PathLike | None
    retry_refused: bool | None
    abandon_batches: bool | None
    prompts: PathLike | None
    flagged: Literal["exclude", "include", "only"] | None
    dry_run: bool | None
    config: PathLike | None
    aliases: PathLike | None
    yes: bool | None


class Refresh(TypedDict, total=False):
    sample: float | None
    recheck: bool | None
    concepts: Names | None
    cultures: Names | None
    theme: str | None
    attribute: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None
    column: str | None
    rounds: int | None
    samples: int | None
    strategy: Literal["adaptive", "fixed"] | None
    seed: int | None
    max_subjects: int | None
    max_followed: int | None
    only_cultures: Names | None
    exclude: Names | None
    pairs: bool | None
    fill_gaps: bool | None
    own_language: bool | None
    assertions_per_request: int | None
    max_words: int | None
    method: Literal["default", "mango"] | None
    judge: Literal["model", "local", "none"] | None
    summarizer: Literal["model", "medoid"] | None
    model: str | None
    provider: Literal["openai", "azure", "anthropic", "gemini", "deepseek", "groq", "openrouter", "vllm", "ollama"] | None
    base_url: str | None
    rpm: int | None
    tpm: int | None
    concurrency: int | None
    timeout: float | None
    price_in: float | None
    price_out: float | None
    temperature: float | None
    max_output_tokens: int | None
    reasoning_effort: str | None
    batch: bool | None
    queue: str | None
    api_key_env: str | None
    max_cost: float | None
    max_requests: int | None
    prices: PathLike | None
    retry_refused: bool | None
    abandon_batches: bool | None
    dry_run: bool | None
    prompts: PathLike | None
    config: PathLike | None
    aliases: PathLike | None
    yes: bool | None


class Diff(TypedDict, total=False):
    html: PathLike | None
    judge: Literal["model", "local", "none"] | None
    no_cache: bool | None
    model: str | None
    provider: Literal["openai", "azure", "anthropic", "gemini", "deepseek", "groq", "openrouter", "vllm", "ollama"] | None
    base_url: str | None
    rpm: int | None
    tpm: int | None
    concurrency: int | None
    timeout: float | None
    price_in: float | None
    price_out: float | None
    temperature: float | None
    max_output_tokens: int | None
    reasoning_effort: str | None
    batch: bool | None
    queue: str | None
    api_key_env: str | None
    max_cost: float | None
    max_requests: int | None
    prices: PathLike | None
    retry_refused: bool | None
    abandon_batches: bool | None
    prompts: PathLike | None
    dry_run: bool | None
    config: PathLike | None
    aliases: PathLike | None
    yes: bool | None


class Search(TypedDict, total=False):
    culture: str | Sequence[str] | None
    top: int | None
    no_wait: bool | None
    min_freq: int | None
    min_confidence: float | None
    min_correctness: float | None
    min_agreement: float | None
    min_specificity: float | None
    min_attestation: float | None
    concept: str | Sequence[str] | None
    category: str | Sequence[str] | None
    attribute: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None
    supported_by: str | Sequence[str] | None
    min_models: int | None
    flagged: Literal["exclude", "include", "only"] | None
    review: Literal["unreviewed", "accepted", "disputed", "rejected"] | Sequence[Literal["unreviewed", "accepted", "disputed", "rejected"]] | None
    config: PathLike | None
    aliases: PathLike | None
    yes: bool | None


class Export(TypedDict, total=False):
    format: Literal["jsonl", "csv", "parquet", "turtle", "hub", "chat", "mcq"] | None
    table: Literal["claims", "raw", "rejected", "replies", "norms"] | None
    source_lines: bool | None
    quotations: bool | None
    license: str | None
    title: str | None
    base_iri: str | None
    seed: int | None
    choices: int | None
    count: int | None
    contradicted_only: bool | None
    culture: str | Sequence[str] | None
    all: bool | None
    min_freq: int | None
    min_confidence: float | None
    min_correctness: float | None
    min_agreement: float | None
    min_specificity: float | None
    min_attestation: float | None
    concept: str | Sequence[str] | None
    category: str | Sequence[str] | None
    attribute: str | Sequence[str] | Mapping[str, str | Sequence[str]] | None
    supported_by: str | Sequence[str] | None
    min_models: int | None
    flagged: Literal["exclude", "include", "only"] | None
    review: Literal["unreviewed", "accepted", "disputed", "rejected"] | Sequence[Literal["unreviewed", "accepted", "disputed", "rejected"]] | None
    config: PathLike | None
    aliases: PathLike | None
    yes: bool | None


class ReviewSheet(TypedDict, total=False):
    random: bool | None
    count: int | None
    culture: str | None
    reviewer: str | None
    config: PathLike | None
    aliases: PathLike | None
    yes: bool | None


class AddVerdicts(TypedDict, total=False):
    reviewer: str | None
    config: PathLike | None
    aliases: PathLike | None
    yes: bool | None
