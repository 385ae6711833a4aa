"""The loading and dumping functions of PyYAML."""
import functools

from salt.utils import yaml

YAMLError = yaml.YAMLError
Loader = SafeLoader = FullLoader = Dumper = SafeDumper = object()
load = safe_load = full_load = yaml.safe_load
dump = safe_dump = functools.partial(yaml.safe_dump, default_flow_style=False, allow_unicode=False)
