"""Vision-language models that annotation and the pilot study ask: Gemini, or a local one."""
