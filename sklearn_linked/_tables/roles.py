"""What the columns of edge and node tables are for, judged by their names."""

import re

from .options import Column, Options, abbreviated
from .parsing import is_date, is_number
from .table import Table, find_column, words
from .values import date_column, holds, holds_only


def _vocabulary(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# In each vocabulary, an earlier word wins over a later one.
_USERS = _vocabulary("user customer")
_ITEMS = _vocabulary("item movie product book song artist")
# The names for a link's two ends that belong together.
_PAIRS = [
    (("source", "src"), ("target", "tgt")),
    (("source", "src", "origin"), ("dst", "dest", "destination")),
    (("from",), ("to",)),
    (("sender",), ("receiver", "recipient")),
    (("follower",), ("followee", "followed")),
    (("citing",), ("cited",)),
    (("head",), ("tail",)),
    (("u",), ("v",)),
    (_USERS, _ITEMS),
]
_SOURCES = tuple(word for sources, _ in _PAIRS for word in sources)
_TARGETS = tuple(word for _, targets in _PAIRS for word in targets)
WEIGHTS = _vocabulary(
    "weight weights w rating strength count value score sign amount confidence"
)
TIMES = _vocabulary("time timestamp datetime date ts unixts unixtime year t")
_NODE_IDS = _vocabulary("id nodeid node vertex name")
_LABELS = _vocabulary(
    "label labels class classes target y gnd gt truth community cluster group club"
)
_ID_ENDINGS = _vocabulary("id ids uuid guid idx nodeid userid")
_CODE_ENDINGS = _vocabulary("key code sku upc ean isbn zip zipcode postcode category")
_FILLERS = _vocabulary("id node nodeid vertex name edge link")
_HEADER_WORDS = frozenset(
    _SOURCES + _TARGETS + WEIGHTS + TIMES + _NODE_IDS + _FILLERS
) | set(
    _vocabulary("start end label type nodes edges person friend author userid itemid")
)


def _stem(name: Column) -> str:
    """Remove filler words from a name, so that `source_node_id` gives "source"."""
    stem = "".join(word for word in words(name) if word not in _FILLERS)
    return stem.removesuffix("id").removesuffix("node")


def are_alike(one: Column, two: Column) -> bool:
    """Tell whether two names differ at most in fillers, as `movie` and `movie_id`."""
    return words(one) == words(two) != () or _stem(one) == _stem(two) != ""


def named_like(names: list, vocabulary: tuple[str, ...]) -> Column:
    """Return the column named by the vocabulary's earliest word, or None."""
    by_stem = {_stem(name): name for name in reversed(names)}
    return next((by_stem[word] for word in vocabulary if word in by_stem), None)


def weight_column(table: Table, names: list) -> Column:
    """Return the column whose name says that it holds weights, or None."""
    is_unnamed = [*filter(is_number, names)] in ([0], ["0"]) and str(names[-1]) == "0"
    # pandas calls the counts of groupby().size() 0.
    has_counts = is_unnamed and holds_only(table.columns[names[-1]], is_number)
    return named_like(names, WEIGHTS) or (names[-1] if has_counts else None)


def time_column(names: list) -> Column:
    """Return the column whose name says that it holds times, or None."""
    endings = ("time", "timestamp", "date", "at")
    compound = (name for name in names if _last_word(name) in endings)
    return named_like(names, TIMES) or next(compound, None)


def _last_word(name: Column) -> str:
    return (words(name) or ("",))[-1]


def is_header_word(cell: str) -> bool:
    """Tell whether a cell reads like the name of a column."""
    letters = [word for word in words(cell) if not word.isdigit()]
    return bool(letters) and _HEADER_WORDS.issuperset(letters)


def is_row_number(name: Column) -> bool:
    """Tell whether a column is the unnamed index that a DataFrame was saved with."""
    pattern = r"unnamed.*|index|level_\d|__index_level_\d__|__null_dask_index__"
    return bool(re.fullmatch(pattern, str(name).lower()))


def names_any_node(name: Column) -> bool:
    """Tell "id", "node" and "source" from a kind of node, such as "user"."""
    is_source = _stem(name) in _SOURCES and _stem(name) not in _USERS
    return is_source or not _stem(name) or is_row_number(name)


def names_ids(name: Column) -> bool:
    """Tell whether a name such as "user" or "shop_id" heads ids, and is not one."""
    return _stem(name) in _USERS or _last_word(name) in _ID_ENDINGS


def id_column(names: list) -> Column:
    """Return the column whose name says that it identifies nodes, or None."""
    by_word = {"".join(words(name)): name for name in reversed(names)}
    declared = [name for name in names if re.search(r":ID(\(.*\))?$", str(name))]
    named = [by_word[word] for word in _NODE_IDS if word in by_word]
    return next(iter(declared + named), None)


def is_label_or_id(name: Column, names: list) -> bool:
    """Tell whether a node column must stay away from models unless asked for."""
    if words(name) == ("y",):  # beside an x, it is a coordinate
        return not any(words(other) == ("x",) for other in names)
    return (
        _last_word(name) in _LABELS + _ID_ENDINGS
        or words(name)[:1] in (("label",), ("class",), ("id",))
        or words(name) == ("name",)
        or is_row_number(name)
    )


def is_code(name: Column) -> bool:
    """Tell whether a column's name says that its numbers are ids, not quantities."""
    if _last_word(name) == "category" and {"in", "per", "by"}.intersection(words(name)):
        return False  # as in "spend_in_category"
    return _last_word(name) in _ID_ENDINGS + _CODE_ENDINGS or words(name)[:1] == ("id",)


def may_be_attribute(name: Column) -> bool:
    """Tell whether a name such as "age_group" is only partly that of a label."""
    is_like_label = any(word in _LABELS for word in words(name))
    plain = (*_LABELS, *_ID_ENDINGS, "true", "ground", "node", "name", "names")
    return is_like_label and not all(word in plain for word in words(name))


def are_users_and_items(source: Column, target: Column) -> bool:
    """Tell whether the names of the endpoint columns suggest two node sets."""
    return _stem(source) in _USERS and _stem(target) in _ITEMS


def named_pairs(names: list) -> list[tuple[Column, Column]]:
    """Return each pair of columns whose names say that they are a link's two ends."""
    pairs = [(named_like(names, one), named_like(names, two)) for one, two in _PAIRS]
    pairs = [pair for pair in pairs if None not in pair]
    # As in Neo4j's files. A bare "start" and "end" are more often times.
    spelled = {" ".join(words(name)): name for name in names}
    starts, ends = (
        [spelled[text] for text in spelled if re.search(rf"\b{word} (id|node)", text)]
        for word in ("start", "end")
    )
    return pairs or list(zip(starts, ends, strict=False))[:1]


def numbered_pairs(names: list) -> list[tuple[Column, Column]]:
    """Return leading columns such as `node1, node2`, unless there is a `node3` too."""
    by_words = {words(name): name for name in names}
    pairs = []
    for name in names[:2]:
        *stem, last = words(name) or ("",)
        if stem and last in ("1", "a") and not {"x", "f", "feature"} & set(stem):
            second, *others = ((*stem, mark) for mark in {"1": "230", "a": "bc"}[last])
            if second in by_words and by_words.keys().isdisjoint(others):
                pairs.append((name, by_words[second]))
    return pairs


def is_node_table(names: list) -> bool:
    """Tell whether a header is that of nodes with their properties, not of links."""
    names = [name for name in names if not is_row_number(name)]
    if len(names) < 2 or words(names[0]) != ("id",) or numbered_pairs(names):
        return False
    if named_like(names, _SOURCES) and named_like(names, _TARGETS):
        return False
    if named_pairs(names) or _last_word(names[1]) in _ID_ENDINGS:
        return False
    return len(names) > 2 or is_label_or_id(names[1], names)


def given_columns(names: list, options: Options, roles: tuple) -> dict[str, Column]:
    """Return the column of each of these roles for which the user named one."""
    wanted = {role: getattr(options, role) for role in roles}
    return {
        role: find_column(names, name, role)
        for role, name in wanted.items()
        if name is not None and name is not False
    }


def endpoint_columns(table: Table, options: Options) -> tuple[Column, Column]:
    """Return the source and target columns: as given, as named, or the first two."""
    names = list(table.columns)
    roles = "source", "target", "weight", "time", "link_type"
    given = given_columns(names, options, roles)
    if len(set(given.values())) < len(given):
        raise ValueError(f"Each option needs a column of its own; got {given}.")
    source, target = given.get("source"), given.get("target")
    if source is not None and target is not None:
        return source, target
    free = [name for name in names if name not in given.values()]
    ends = [name for name in free if not is_row_number(name)]
    n_open = (source is None) + (target is None)
    if len(free) > n_open:
        not_ends = [named_like(free, WEIGHTS), time_column(free)]
        ends = [name for name in ends if name not in not_ends]
    if len(ends) > n_open:
        # "from" and "to" may be a period, but "source" and "target" never are.
        unsure = [name for name in ends if _stem(name) not in ("source", "target")]
        dates = [name for name in unsure if holds(table.columns[name], is_date)]
        ends = [name for name in ends if name not in dates]
        ends = [name for name in ends if date_column(table, name) is None]
    candidates = [name for name in names if name in (*ends, source, target)]
    readings = [
        pair
        for pair in named_pairs(candidates) + numbered_pairs(candidates)
        if source in (None, pair[0]) and target in (None, pair[1])
    ]
    if not readings and len(ends) >= n_open and not is_node_table(free):
        ids = [name for name in candidates if _last_word(name) in _ID_ENDINGS]
        named_ids = [name for name in ids if words(name) != ("id",)]
        if len(ids) > len(named_ids) > 1:  # a bare id then numbers the links
            ends = [name for name in ends if name in named_ids]
        if n_open == 2 and ends[1] in table.index:  # an index is shown in front
            ends = [ends[1], ends[0], *ends[2:]]
        readings = _guessed_pairs(ends, source, target)
        if len(names) > 2:
            options.report._guesses += (
                " The links were taken to run from column {!r} to {!r}; name others "
                "with source= and target=.".format(*readings[0])
            )
    if len(set(readings)) == 1:
        return readings[0]
    either = " or ".join(f"{one!r} to {two!r}" for one, two in readings)
    raise ValueError(
        f"Cannot tell which two of the columns {abbreviated(names)} are the ends of "
        f"the links{either and ': ' + either}. Name them with source= and target=."
    )


def _guessed_pairs(
    ends: list, source: Column, target: Column
) -> list[tuple[Column, Column]]:
    """Guess the ends by position and by name; return both if the two disagree."""
    others = iter(ends)
    by_position = (
        next(others) if source is None else source,
        next(others) if target is None else target,
    )
    by_name = (
        named_like(ends, _SOURCES) if source is None else source,
        named_like(ends, _TARGETS) if target is None else target,
    )
    if None in by_name:
        return [by_position]
    return [by_name] if set(by_name) == set(by_position) else [by_position, by_name]
