"""The dashboard's permissions. Django ties each permission to a model, so there is one, which has no table."""

from django.db import models


class _NoRows(models.Manager["Dashboard"]):
    """dumpdata reads every model, even one that is not managed."""

    def get_queryset(self) -> "models.QuerySet[Dashboard]":
        return super().get_queryset().none()


class Dashboard(models.Model):
    id = models.BigAutoField(primary_key=True)
    objects = _NoRows()

    class Meta:
        managed = False
        base_manager_name = "objects"
        default_permissions = ("view", "change")
