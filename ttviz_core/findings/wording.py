"""Joining titles and facts into sentences."""


def in_sentence(title: str) -> str:
    return title[0].lower() + title[1:] if title[1].islower() else title
