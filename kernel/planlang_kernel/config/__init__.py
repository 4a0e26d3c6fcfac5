"""The operator's configuration. Clients import this too, so it stays light."""

from planlang_kernel.config.load import find_home, load_config, parse_config, read_config_file
from planlang_kernel.config.values import Config, ConfigError

__all__ = ["Config", "ConfigError", "find_home", "load_config", "parse_config", "read_config_file"]
