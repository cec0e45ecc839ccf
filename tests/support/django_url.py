from types import SimpleNamespace


def url_for(vendor, driver=None, **given):
    """The workers' URL for an entry of DATABASES."""
    from pysqlq.contrib.django.url import database_url  # Most tests need not load Django.

    entry = {"NAME": "shop", "USER": "", "PASSWORD": "", "HOST": "", "PORT": "", "OPTIONS": {}} | given
    return database_url(SimpleNamespace(vendor=vendor, Database=driver, settings_dict=entry))
