"""Generated and downloadable graphs."""

from ._blobs import make_linked_blobs
from ._fetchers import (
    fetch_acm,
    fetch_blogcatalog,
    fetch_citeseer,
    fetch_college_msg,
    fetch_cora,
    fetch_facebook,
    fetch_flickr,
    fetch_gowalla,
    fetch_lastfm,
    fetch_tolokers,
    fetch_wiki_vote,
)

__all__ = [
    "fetch_acm",
    "fetch_blogcatalog",
    "fetch_citeseer",
    "fetch_college_msg",
    "fetch_cora",
    "fetch_facebook",
    "fetch_flickr",
    "fetch_gowalla",
    "fetch_lastfm",
    "fetch_tolokers",
    "fetch_wiki_vote",
    "make_linked_blobs",
]
