"""Made-up tables whose factors have hundreds or thousands of levels."""

import numpy as np
import pandas as pd


def _skewed(rng, levels, size, power=0.7):
    shares = 1 / np.arange(1, levels + 1) ** power
    return rng.choice(levels, size, p=shares / shares.sum())


def _labels(prefix, codes):
    return [f"{prefix}{code}" for code in codes]


def with_levels(rows, levels, seed, is_yes_no):
    """Ten numbers, of which four matter, a city that matters and a product that does not."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, 10))
    city, product = _skewed(rng, levels, (2, rows))
    signal = 0.5 * x[:, :4].sum(axis=1) + 0.6 * rng.standard_normal(levels)[city]
    y = 1 * (rng.logistic(size=rows) < signal) if is_yes_no else signal + rng.standard_normal(rows)
    frame = pd.DataFrame(x).rename(columns=lambda at: f"x{at + 1}")
    return frame.assign(city=_labels("c", city), product=_labels("p", product), y=y)


def order_sheet(rows, seed):
    """A shop's order lines, whose codes nest in and cross each other. The profit is y."""
    rng = np.random.default_rng(seed)
    orders, customers, products, cities = rows // 2, rows * 8 // 100, rows * 18 // 100, rows // 20
    order = np.sort(rng.integers(orders, size=rows))
    customer = rng.integers(customers, size=orders)[order]
    district = _skewed(rng, cities * 6 // 5, orders, 0.9)[order]
    state = _skewed(rng, 49, cities)[district % cities]
    product = _skewed(rng, products, rows, 0.3)
    line = rng.integers(17, size=products)[product]
    day = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(1461, size=orders)[order], "D")
    mode = rng.choice(4, orders, p=[0.6, 0.2, 0.15, 0.05])[order]
    wait = np.array([5, 3, 2, 0])[mode] + rng.integers(2, size=orders)[order]
    price = np.exp(rng.normal(3, 1, 17)[line] + rng.normal(0, 0.8, products)[product]).round(2)
    quantity = 1 + rng.poisson(2.8, rows)
    discounts = rng.choice([0, 0.1, 0.2, 0.4, 0.7], (49, 17), p=[0.5, 0.05, 0.33, 0.07, 0.05])
    sales = (price * quantity * (1 - discounts[state, line])).round(2)
    cost = price * quantity * rng.uniform(0.5, 0.95, products)[product]
    segment = rng.choice(["Consumer", "Corporate", "Home Office"], customers, p=[0.5, 0.3, 0.2])
    # A few codes share a name, and a few were used again for another article.
    is_reused = (product % 50 == 2) & (day.year > 2022)
    article = product - (product % 60 == 1) + products * is_reused
    columns = {
        "Row ID": np.arange(1, rows + 1),
        "Order ID": _labels("US-", 100_000 + order),
        "Order Date": day,
        "Ship Date": day + pd.to_timedelta(wait, "D"),
        "Ship Mode": np.array(["Standard", "Second Class", "First Class", "Same Day"])[mode],
        "Customer ID": _labels("CU-", 10_000 + customer),
        "Customer Name": _labels("Customer ", customer),
        "Segment": segment[customer],
        "Country": "United States",
        "City": _labels("City ", district % cities),
        "State": _labels("State ", state),
        "Postal Code": 10_000 + rng.permutation(89_999)[district],
        "Region": np.array(["West", "East", "Central", "South"])[state % 4],
        "Product ID": _labels("PR-", 10_000_000 + product),
        "Category": np.array(["Furniture", "Office Supplies", "Technology"])[line % 3],
        "Sub-Category": _labels("Line ", line),
        "Product Name": _labels("Article ", article),
        "Sales": sales,
        "Quantity": quantity,
        "Discount": discounts[state, line],
        "y": (sales - cost).round(2),
    }
    return pd.DataFrame(columns)


def sparse_levels(rows, seed, is_yes_no):
    """Some levels have so few rows that they separate. `c` differs from `a` in two levels only."""
    rng = np.random.default_rng(seed)
    a, b = _skewed(rng, 16, (2, rows), 1.0)
    c = np.where(a < 2, 16 + b % 2, a)
    x, z = rng.standard_normal((2, rows))
    signal = 2 * x + 1.5 * rng.standard_normal(16)[a] + 0.5 * rng.standard_normal(16)[b]
    counts = rng.poisson(np.exp(signal.clip(max=5) - 1))
    y = 1 * (rng.logistic(size=rows) < signal) if is_yes_no else counts
    codes = {"a": _labels("a", a), "b": _labels("b", b), "c": _labels("c", c)}
    return pd.DataFrame({"x": x, "z": z, **codes, "y": y})
