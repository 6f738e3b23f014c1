"""Getting text into PyTorch models. docs/library.md describes each name."""

from course_lib.pipeline.audit import audit
from course_lib.pipeline.batch import Batch, Padded
from course_lib.pipeline.bptt import BPTTWindows, batchify
from course_lib.pipeline.bucketing import BucketBatchSampler
from course_lib.pipeline.corpora import load_corpus
from course_lib.pipeline.embeddings import embedding_weights
from course_lib.pipeline.lines import read_aligned, read_lines
from course_lib.pipeline.loaders import bucket_loader, bucket_loaders
from course_lib.pipeline.padding import collate, pad
from course_lib.pipeline.samplers import EvenBatchSampler, ShuffledBatchSampler
from course_lib.pipeline.subwords import SubwordTokenizer, target_first
from course_lib.pipeline.tokenizers import spacy_tokenizer
from course_lib.pipeline.vectors import load_vectors
from course_lib.pipeline.vocab import Vocab

__all__ = [
    "BPTTWindows",
    "Batch",
    "BucketBatchSampler",
    "EvenBatchSampler",
    "Padded",
    "ShuffledBatchSampler",
    "SubwordTokenizer",
    "Vocab",
    "audit",
    "batchify",
    "bucket_loader",
    "bucket_loaders",
    "collate",
    "embedding_weights",
    "load_corpus",
    "load_vectors",
    "pad",
    "read_aligned",
    "read_lines",
    "spacy_tokenizer",
    "target_first",
]
