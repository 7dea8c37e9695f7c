"""The paper's pilot study (section 2, appendix B): can a VLM foresee a failure from text, or from a dream?"""
