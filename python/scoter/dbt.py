"""A plugin of dbt-duckdb that loads Scoter. A profile names it as the module `scoter.dbt`."""

from typing import Any

import duckdb
from dbt.adapters.duckdb.credentials import DuckDBCredentials, Extension
from dbt.adapters.duckdb.extension_repositories import install_and_load_extension
from dbt.adapters.duckdb.plugins import BasePlugin

from scoter._connect import allow_unsigned, load_into

__all__ = ["Plugin"]


class Plugin(BasePlugin):
    """The profile's `settings` then take `scoter_workers` and all other settings of Scoter.
    The `config` of this module may list Scoter's own `plugins`.

    dbt-duckdb would load the profile's extensions while signatures go unchecked, and create its
    secrets before their types exist. So both are held back until Scoter is loaded.
    """

    _held: tuple[Any, Any] | None = None

    def initialize(self, plugin_config: dict[str, Any]) -> None:
        self._plugins = plugin_config.get("plugins", ())

    def update_connection_config(self, creds: DuckDBCredentials, config: dict[str, Any]) -> None:
        self._keeps_unsigned = allow_unsigned(config)
        self._profile = creds
        self._held = self._held or (creds.extensions, creds._secrets)
        creds.extensions, creds._secrets = None, []

    def configure_connection(self, conn: duckdb.DuckDBPyConnection) -> None:
        profile = self._profile
        if self._held:
            profile.extensions, profile._secrets = self._held
        load_into(conn, self._plugins, keeps_unsigned=self._keeps_unsigned)
        for extension in profile.extensions or ():
            if isinstance(extension, str):
                conn.install_extension(extension)
                conn.load_extension(extension)
            else:
                install_and_load_extension(conn, Extension(**extension))
        for statement in profile.secrets_sql():
            conn.execute(statement)
