import os

import psycopg


def deposit(connection, pennies):
    """The code under test. It gives the number of attempts."""
    for attempt in range(1, 4):
        try:
            with connection.transaction():
                connection.execute("UPDATE accounts SET pennies = pennies + %s WHERE id = 1", [pennies])
            return attempt
        except psycopg.errors.SerializationFailure:
            continue
    raise RuntimeError("gave up")


def test_a_conflict_is_retried_and_no_money_is_lost():
    with psycopg.connect(os.environ["NETGET_POSTGRESQL_URL"], user="app", autocommit=True) as connection:
        assert [deposit(connection, 5) for _ in range(4)] == [1, 1, 2, 1]
        assert connection.execute("SELECT pennies FROM accounts").fetchone() == (20,)
