"""HTTP requests, made with Python's own library."""
import base64
import json
import ssl
import urllib.error
import urllib.parse
import urllib.request
from typing import Any, Dict, Optional, Sequence

from salt.utils.stringutils import to_bytes

TIMEOUT_SECONDS = 3600


def decoded(body: str, kind: str, content_type: str) -> Any:
    if kind == "auto":
        kind = next((name for name in ("json", "yaml", "xml") if name in content_type), "plain")
    if kind == "json":
        return json.loads(body)
    if kind == "yaml":
        from salt.utils import yaml
        return yaml.safe_load(body)
    if kind != "plain":
        raise ValueError("thinctl's http.query cannot decode " + kind)
    return None


def tls_context(verify: Any, ca_bundle: Optional[str], cert: Any) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=verify if isinstance(verify, str) else ca_bundle)
    if verify is False:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if cert:
        context.load_cert_chain(*([cert] if isinstance(cert, str) else cert))
    return context


def query(url: str, method: str = "GET", params: Any = None, data: Any = None,
          header_dict: Optional[Dict[str, str]] = None, header_list: Sequence[str] = (),
          username: Optional[str] = None, password: Optional[str] = None, auth: Any = None,
          decode: bool = False, decode_type: str = "auto", status: bool = False,
          headers: bool = False, text: bool = False, verify_ssl: Any = None, cert: Any = None,
          ca_bundle: Optional[str] = None, decode_body: bool = True, raise_error: bool = True,
          timeout: float = TIMEOUT_SECONDS, opts: object = None,
          backend: object = None) -> Dict[str, Any]:
    """A failure is returned as `error`. `opts` and `backend` choose a library, so do not matter."""
    if urllib.parse.urlsplit(url).scheme not in ("http", "https"):
        return {"status": 0, "error": "not an http or https URL"}
    if params:
        url += ("&" if "?" in url else "?") + urllib.parse.urlencode(params, doseq=True)
    if isinstance(data, dict):
        data = urllib.parse.urlencode(data)
    request = urllib.request.Request(url, None if data is None else to_bytes(data), method=method)
    fields = dict(header_dict or {})
    fields.update(line.partition(":")[::2] for line in header_list or ())
    if auth or username:
        pair = "{}:{}".format(*(auth or (username, password or "")))
        fields["Authorization"] = "Basic " + base64.b64encode(pair.encode()).decode()
    for name, value in fields.items():
        is_credential = name.strip().lower() in ("authorization", "cookie")
        add = request.add_unredirected_header if is_credential else request.add_header
        add(name.strip(), str(value).strip())
    result: Dict[str, Any] = {}
    context = tls_context(verify_ssl, ca_bundle, cert) if url.startswith("https") else None
    try:
        try:
            response = urllib.request.urlopen(request, timeout=timeout, context=context)
        except urllib.error.HTTPError as error:
            response = error
            if raise_error:
                result.update(status=error.code, error=str(error))
        with response:
            body = response.read()
    except OSError as error:
        return {"status": 0, "error": str(error)}
    charset = response.headers.get_content_charset("utf-8")
    result["body"] = body.decode(charset, "replace") if decode_body else body
    if status:
        result["status"] = response.getcode()
    if headers:
        result["headers"] = dict(response.headers)
    if decode and "error" not in result:
        parsed = decoded(body.decode(charset), decode_type, response.headers.get_content_type())
        result.update({"text": result["body"]} if parsed is None else {"dict": parsed})
    if text:
        result["text"] = result["body"]
    return result
