"""What a sentence needs to know of English in order to use a column's name in it."""

from enum import Enum, auto
from itertools import pairwise

from formsel.results.labels import without_number, words


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _paired(text: str) -> dict[str, str]:
    return dict(each.strip().split("=") for each in text.split(","))


_SHORT = _paired("""
    abv=above, acct=account, addr=address, adj=adjusted, amnt=amount, amt=amount, avg=average,
    bal=balance, bldg=building, bsmt=basement, cnt=count, cond=condition, curr=current,
    cust=customer, dept=department, dist=distance, educ=education, exper=experience, flr=floor,
    freq=frequency, govt=government, hrs=hours, ht=height, hwy=highway, intl=international,
    liv=living, mgr=manager, mkt=market, mnth=month, mth=month, mths=months, nbr=number,
    num=number, pct=percent, perc=percent, pmt=payment, pop=population, prev=previous,
    qty=quantity, qual=quality, rms=rooms, tot=total, txn=transaction, txns=transactions,
    wgt=weight, wks=weeks, wt=weight, yr=year, yrs=years, arr=arrival
""")
_COMPOUNDS = _listed("""
    overtime weekday weekend workday payroll postcode online checkout household lifetime daytime
    highland lowland newsletter
""")
# The halves of names that are written as one word, such as 'lotsize'.
_SECOND = _listed("""
    amount area balance class code cost count cover date days education fee gender group height
    hours income index length level limit married member months name number owner pay price profit
    quality rate ratio region revenue rooms salary sales score share size speed spend status
    temp time total type value visits volume wage weight width years
""")
_FIRST = _SECOND | _listed("""
    age annual average avg birth body brand city cloud company credit customer daily family farm
    father firm floor fuel gross high home hourly house interest job land loan lot low market max
    mean median min monthly mother net num order parent product sale school state store tax team
    test tot travel unit wait weekly wind work year
""")
_UNITS = _paired("""
    usd=$, dollars=$, eur=€, euros=€, gbp=£, g=g, kg=kg, lb=lb, lbs=lb, mm=mm, cm=cm, km=km,
    sqft=sq ft, sf=sq ft, sqm=m², mph=mph, kwh=kWh
""")
_PREPOSITIONS = _listed("of per in to for at on from by with since until after before under over")
_SINGULAR_ENDINGS = ("ss", "us", "is", "ics", "ous", "news", "series", "species", "gas", "etes")
_IRREGULAR = _paired("person=people, child=children, man=men, woman=women, staff=staff")

# An event is a share by itself, as in 'churn is 5%'. The others need 'the default rate'.
_EVENTS = _listed("""
    attrition churn turnover fraud spam mortality survival retention conversion participation
    adoption attendance absenteeism unemployment employment turnout uptake delinquency readmission
""")
_RATES = _listed("""
    default response renewal approval denial admission acceptance cancellation purchase click
    callback failure success dropout subscription complaint death birth return win pass refund
    claim rejection referral completion arrest relapse recovery graduation promotion tip
""")
_NOUNS_OF_VERBS = _paired("""
    deny=denial, approve=approval, respond=response, admit=admission, accept=acceptance,
    renew=renewal, cancel=cancellation, buy=purchase, bought=purchase, purchased=purchase,
    subscribe=subscription, reject=rejection, fail=failure, responded=response, renewed=renewal,
    defaulted=default, clicked=click, survive=survival, survived=survival, died=death,
    dead=death, convert=conversion, converted=conversion, vote=turnout, voted=turnout,
    left=attrition, quit=attrition, exited=attrition, churned=churn, won=win
""")
_ADJECTIVES = _listed("""
    active alive asian bad benign black early female foreign free good healthy high hispanic
    late low male malignant native new nonwhite obese old online overweight poor positive negative
    pregnant private public remote rural senior sick single urban white young domestic absent
    local international organic permanent temporary eligible mobile digital
""")
_ADJECTIVE_ENDINGS = ("ed", "ful", "less", "ous", "able", "ible")
_NOT_ADJECTIVES = _listed("bed speed feed seed need breed cable table variable wireless med red")
_PEOPLE = _listed("""
    smoker drinker owner homeowner member student manager subscriber veteran citizen immigrant
    parent driver renter buyer graduate resident employee user voter foreigner farmer retiree
    celebrity
""")
_COUNTABLE = _listed("""
    account basement car card computer contract coupon degree discount driveway fireplace garage
    garden job loan mortgage partner pension phone plan pool ticket warranty
""")
_DAYS = _listed("weekend weekday workday holiday workingday day")
_BEING, _HAVING = _listed("is was are were"), _listed("has had have with")
_VERBS = _listed("owns uses works lives smokes drinks can does did will own use")
TIME_ITSELF = _listed("date time year day datetime timestamp period")
_VAGUE = _listed("y class status outcome result target label type response yesno event")


class Part(Enum):
    """How the name of a yes/no column reads."""

    THING = auto()
    QUALITY = auto()
    PERSON = auto()
    DAY = auto()
    CLAUSE = auto()


def tidy(name: str) -> str:
    """'Overall.Qual' and 'overallQual' become 'overall quality'; 'R&D Spend' keeps its capitals."""
    parts = [part for word in words(name) for part in _unjoined(word)]
    is_shouted = name.isupper() and (len(parts) > 1 or len(name) > 5)
    found: list[str] = []
    for part in parts:
        word = part.lower() if part[1:].islower() or is_shouted else part
        if found and found[-1] + word in _COMPOUNDS:
            word = found.pop() + word
        found.append(_SHORT.get(word, word))
    if found[2:] or (found[1:] and is_plural(found[1])):
        if found[0] in ("number", "n", "no") and found[1] == "of":
            found[0] = "number"
        elif found[0] in ("number", "n") and is_plural(" ".join(found[1:])):
            found[:1] = "number", "of"
    return " ".join(found) or name


def _unjoined(word: str) -> list[str]:
    """Parts 'lotsize' and the like, which are two words that are common in columns' names."""
    lower = word.lower()
    cuts = (at for at in range(3, len(word) - 2) if lower[:at] in _FIRST and lower[at:] in _SECOND)
    at = None if lower in _COMPOUNDS else next(cuts, None)
    return [word] if at is None else [word[:at], word[at:]]


def split_unit(name: str) -> tuple[str, str]:
    """Parts a name such as 'body_mass_g' into a label and a unit, which may be empty."""
    *rest, last = words(name) or [""]
    unit = _UNITS.get(last.casefold().strip("()[]"), "") if rest else ""
    if not unit or rest[-1].casefold() in _PREPOSITIONS - {"in"} or len(rest[-1]) < 2:
        return tidy(name), ""
    label = tidy("_".join(rest[:-1] if rest[1:] and rest[-1] == "in" else rest))
    is_area = unit in ("sq ft", "m²") and not label.endswith(("area", "size", "space"))
    return f"{label} area" if is_area else label, unit


def tidy_level(label: str) -> str:
    """'Very_High' becomes 'Very High'. A code such as 'A_12' or an address stays as it is."""
    label = without_number(label)
    parts = label.split("_")
    is_words = all(each.isalnum() for each in parts) and any(x.isalpha() and x[2:] for x in parts)
    return " ".join(parts) if is_words else label


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def plural(noun: str) -> str:
    *rest, last = noun.split(" ")
    if last in _IRREGULAR:
        return " ".join([*rest, _IRREGULAR[last]])
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def is_plural(label: str) -> bool:
    """Looks at the head of the phrase: 'years at company' is plural, 'number of calls' is not."""
    head = _head(label)
    if head in _IRREGULAR.values():
        return True
    is_word = len(head) > 3 and any(vowel in head for vowel in "aeiouy")
    return is_word and head.endswith("s") and not head.endswith(_SINGULAR_ENDINGS)


def _head(label: str) -> str:
    """Gives the word before the first preposition, or else the last word."""
    parts = label.partition("(")[0].split() or [""]
    return next((word for word, after in pairwise(parts) if after in _PREPOSITIONS), parts[-1])


def singular(label: str) -> str:
    head = _head(label)
    forms = (*_IRREGULAR, head.removesuffix("ies") + "y", head[:-1], head[:-2])
    return label.replace(head, next((x for x in forms if plural(x) == head), head), 1)


def counted_thing(label: str) -> str | None:
    """Gives 'calls' for 'calls' or 'number of calls', so that one can say '4 calls'."""
    thing = label.removeprefix("number of ").removeprefix("total ")
    return thing if is_plural(thing) else None


def part_of(label: str) -> tuple[Part, str]:
    """Tells how a yes/no column reads, and gives its name without 'is' or 'has'."""
    first, *rest = label.split() or [""]
    if rest and first in _HAVING:
        return Part.THING, _with_article(" ".join(rest))
    if rest and first in _VERBS:
        return Part.CLAUSE, label
    parts = rest if rest and first in _BEING else [first, *rest]
    parts = parts[:-1] if parts[1:] and parts[-1] in ("flag", "indicator", "dummy") else parts
    name = " ".join(parts)
    last = parts[-1].casefold()
    if last in _PEOPLE or last in _DAYS:
        return Part.PERSON if last in _PEOPLE else Part.DAY, name
    is_quality = last.endswith(_ADJECTIVE_ENDINGS) and last not in _NOT_ADJECTIVES
    if is_quality or last in _ADJECTIVES:
        is_short = len(parts) == 1 or (len(parts) == 2 and parts[0] in ("self", "never", "non"))
        return Part.QUALITY if is_short else Part.CLAUSE, name
    return (Part.CLAUSE, name) if rest and first in _BEING else (Part.THING, _with_article(name))


def _with_article(name: str) -> str:
    """Gives 'a garage', but 'overtime'."""
    first, last = name.split(" ")[0], name.split(" ")[-1]
    if last not in _COUNTABLE or first in ("a", "an", "the", "no", "own") or not first.islower():
        return name
    return f"{'an' if first[0] in 'aeio' else 'a'} {name}"


def event_noun(label: str) -> tuple[str, str]:
    """Gives the key in the catalogue's `[outcomes]` for a yes/no outcome's name, and its noun."""
    part, name = part_of(label)
    *rest, last = name.split(" ")
    noun = _NOUNS_OF_VERBS.get(name.casefold(), last.casefold())
    if noun in _EVENTS or noun in _RATES:
        rest = rest[1:] if rest[:1] in (["received"], ["got"], ["made"]) else rest
        return "event" if noun in _EVENTS else "rate", " ".join([*rest, noun])
    if part is Part.QUALITY and last.endswith("ed"):
        return "participle", name
    return "clause" if part is Part.DAY or len(name) < 2 else part.name.lower(), name


def is_vague(label: str) -> bool:
    """Tells whether a name such as 'class' says less than its values do."""
    return label.casefold() in _VAGUE
