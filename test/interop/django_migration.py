"""Runs Django's own migrations on the MySQL server at a port, then uses the tables. Prints "ok"."""

import sys

import pymysql

pymysql.version_info = (2, 2, 1, "final", 0)
pymysql.install_as_MySQLdb()

import django
from django.conf import settings
from django.core.management import call_command

database = {"ENGINE": "django.db.backends.mysql", "NAME": "site", "USER": "u", "HOST": "127.0.0.1", "PORT": sys.argv[1]}
apps = ["auth", "contenttypes", "sessions", "sites", "flatpages", "redirects"]
settings.configure(DATABASES={"default": database}, INSTALLED_APPS=[f"django.contrib.{app}" for app in apps])
django.setup()
call_command("migrate", verbosity=0)

from django.contrib.auth.models import Group, Permission, User
from django.db import IntegrityError, connection, transaction
from django.db.models import Count
from django.db.models.functions import TruncMonth

ada = User.objects.create(username="Ada")
editors = Group.objects.create(name="editors")
editors.permissions.set(Permission.objects.filter(codename__endswith="_flatpage"))
ada.groups.add(editors)
assert ada.has_perm("flatpages.change_flatpage")
assert User.objects.get(username__iexact="ada").date_joined == ada.date_joined
assert not User.objects.filter(username__contains="ada").exists()
assert [row["n"] for row in User.objects.values(month=TruncMonth("date_joined")).annotate(n=Count("id"))] == [1]
try:
    with transaction.atomic():
        User.objects.create(username="ADA")
    raise AssertionError("a duplicate was accepted")
except IntegrityError:
    pass
assert editors.delete()[0] == 6
call_command("flush", interactive=False, verbosity=0)
assert not User.objects.exists()
call_command("migrate", "contenttypes", "zero", verbosity=0)
assert "auth_user" not in connection.introspection.table_names()
print("ok")
