from pathlib import Path

INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "pysqlq.contrib.django", "shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": Path(__file__).parent / "shop.db"}}
TASKS = {"default": {"BACKEND": "pysqlq.contrib.django.Backend", "QUEUES": ["default", "mail"]}}
PYSQLQ = {"workers": [{"queues": ["mail", "*"]}]}
