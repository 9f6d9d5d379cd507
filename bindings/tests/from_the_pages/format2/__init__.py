"""docs/spec/interleaved-2.md."""
