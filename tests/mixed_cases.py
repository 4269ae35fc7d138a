"""Simulated people with correlated slopes. Run it to print them for reference/mixed_models.R."""

import numpy as np
import pandas as pd


def mixed_cases():
    rng = np.random.RandomState(2011)  # the one generator whose stream NumPy keeps fixed
    person = np.repeat(np.arange(24), rng.randint(50, 110, 24))
    ease, time = rng.randint(0, 7, len(person)), rng.normal(0.3, 0.8, len(person))
    mixing = np.array([[0.6, 0.1, 0.2], [0, 0.2, -0.1], [0, 0, 0.5]])
    own = (np.array([-0.8, 0.4, 0.9]) + rng.normal(size=(24, 3)) @ mixing)[person]
    index = own[:, 0] + own[:, 1] * ease + own[:, 2] * time
    rt = 2500 - 400 * index + rng.normal(0, 600, len(person))
    chosen = (index + rng.logistic(size=len(person)) > 0) * 1
    return pd.DataFrame({"person": person, "ease": ease, "time": time, "rt": rt, "chosen": chosen})


if __name__ == "__main__":
    print(mixed_cases().to_csv(index=False))
