"""Migrates a database with Alembic, then creates, reads, updates and deletes through SQLAlchemy's ORM.

Takes the database's URL, and prints "ok" if every step gave what a real server gives.
"""

import datetime
import sys
from decimal import Decimal

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import orm


class Base(orm.DeclarativeBase):
    pass


class Author(Base):
    __tablename__ = "authors"
    __table_args__ = (sa.UniqueConstraint("email", name="uq_authors_email"),)
    id = sa.Column(sa.Integer, primary_key=True)
    full_name = sa.Column(sa.String(80), nullable=False)
    email = sa.Column(sa.String(120))
    joined = sa.Column(sa.DateTime, server_default=sa.func.now(), nullable=False)
    books = orm.relationship("Book", back_populates="author", passive_deletes="all", order_by="Book.id")


class Book(Base):
    __tablename__ = "books"
    __table_args__ = (sa.Index("ix_books_title", "title"),)
    id = sa.Column(sa.Integer, primary_key=True)
    author_id = sa.Column(sa.ForeignKey("authors.id", name="fk_books_author", ondelete="CASCADE"), nullable=False)
    title = sa.Column(sa.String(200), nullable=False)
    price = sa.Column(sa.Numeric(8, 2))
    state = sa.Column(sa.Enum("draft", "published", name="book_state"))
    published = sa.Column(sa.Date)
    details = sa.Column(sa.JSON)
    cover = sa.Column(sa.LargeBinary)
    in_print = sa.Column(sa.Boolean, nullable=False, server_default=sa.true())
    author = orm.relationship(Author, back_populates="books")


def first_revision(op):
    authors = op.create_table(
        "authors",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.String(80), nullable=False),
        sa.Column("fax", sa.String(20)),
        sa.Column("joined", sa.DateTime, server_default=sa.func.now(), nullable=False),
    )
    op.create_table(
        "books",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("author_id", sa.Integer, nullable=False),
        sa.Column("title", sa.String(50), nullable=False),
        sa.Column("price", sa.Numeric(8, 2)),
        sa.Column("state", sa.Enum("draft", "published", name="book_state")),
        sa.Column("published", sa.Date),
        sa.Column("details", sa.JSON),
        sa.Column("cover", sa.LargeBinary),
    )
    op.bulk_insert(authors, [{"name": "Jane Austen", "fax": "none"}])


def second_revision(op):
    op.alter_column("authors", "name", new_column_name="full_name", existing_type=sa.String(80), existing_nullable=False)
    op.add_column("authors", sa.Column("email", sa.String(120)))
    op.drop_column("authors", "fax")
    op.create_unique_constraint("uq_authors_email", "authors", ["email"])
    op.alter_column("books", "title", type_=sa.String(200), existing_nullable=False)
    op.add_column("books", sa.Column("in_print", sa.Boolean, nullable=False, server_default=sa.true()))
    op.create_index("ix_books_title", "books", ["title"])
    op.create_foreign_key("fk_books_author", "books", "authors", ["author_id"], ["id"], ondelete="CASCADE")


def same(actual, expected):
    assert actual == expected, f"{actual!r} is not {expected!r}"


def migrate(engine):
    for revision in (first_revision, second_revision):
        with engine.begin() as connection:
            revision(Operations(MigrationContext.configure(connection)))
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True})
        same(context.get_current_revision(), None)
        same(compare_metadata(context, Base.metadata), [])
    inspector = sa.inspect(engine)
    same(sorted(inspector.get_table_names()), ["authors", "books"])
    same([column["name"] for column in inspector.get_columns("authors")], ["id", "full_name", "joined", "email"])
    same(inspector.get_pk_constraint("books")["constrained_columns"], ["id"])
    (key,) = inspector.get_foreign_keys("books")
    same((key["referred_table"], key["options"]["ondelete"]), ("authors", "CASCADE"))


def create(session):
    austen = session.scalars(sa.select(Author)).one()
    same((austen.id, austen.full_name, type(austen.joined)), (1, "Jane Austen", datetime.datetime))
    austen.email = "jane@example.test"
    emma = Book(title="Emma", price=Decimal("2.50"), state="published", published=datetime.date(1815, 12, 23))
    emma.details, emma.cover = {"pages": 474, "tags": ["comedy"]}, bytes(range(256))
    austen.books = [emma, Book(title="Sanditon", price=Decimal("0.10"), state="draft")]
    session.add(Author(full_name="Émile Zola", books=[Book(title="L'Œuvre", price=Decimal("7.20"), in_print=False)]))
    session.commit()


def read(session):
    emma = session.scalars(sa.select(Book).options(orm.joinedload(Book.author)).filter_by(title="Emma")).one()
    same((str(emma.price), emma.published, emma.in_print), ("2.50", datetime.date(1815, 12, 23), True))
    same((emma.details, emma.cover), ({"pages": 474, "tags": ["comedy"]}, bytes(range(256))))
    totals = sa.select(Author.full_name, sa.func.count(), sa.func.sum(Book.price)).join(Author.books)
    rows = session.execute(totals.group_by(Author.id).order_by(Author.id)).all()
    same(rows, [("Jane Austen", 2, Decimal("2.60")), ("Émile Zola", 1, Decimal("7.20"))])
    titles = sa.select(Book.title)
    same(session.scalars(titles.order_by(Book.price.desc()).limit(1).offset(1)).all(), ["Emma"])
    same(session.scalars(titles.where(Book.details["pages"].as_integer() > 400)).all(), ["Emma"])
    same(session.scalars(titles.where(Book.title.ilike("SAND%"))).all(), ["Sanditon"])
    same(session.scalars(sa.select(Author.id).where(Author.books.any(Book.state == "draft"))).all(), [1])


def change(session):
    same(session.execute(sa.update(Book).where(Book.author_id == 1).values(price=Book.price * 3)).rowcount, 2)
    try:
        with session.begin_nested():
            session.add(Author(full_name="Impostor", email="jane@example.test"))
        raise AssertionError("a duplicate was accepted")
    except sa.exc.IntegrityError:
        session.commit()
    same(session.scalar(sa.select(sa.func.sum(Book.price))), Decimal("15.00"))
    session.execute(sa.delete(Book))
    session.rollback()
    session.delete(session.get(Author, 1))
    session.commit()
    same(session.scalars(sa.select(Book.title)).all(), ["L'Œuvre"])


def main(url):
    engine = sa.create_engine(url, pool_pre_ping=True)
    migrate(engine)
    for step in (create, read, change):
        with orm.Session(engine) as session:
            step(session)
    Base.metadata.drop_all(engine)
    same(sa.inspect(engine).get_table_names(), [])
    print("ok")


if __name__ == "__main__":
    main(sys.argv[1])
