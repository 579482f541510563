"""pysaml2 on Flask: a service provider under /sp, and an identity provider under /idp.

The arguments are the port, a key and its certificate. POST /trust gives both the metadata of another party.
"""
import sys

from flask import Flask, make_response, request
from saml2 import BINDING_HTTP_POST as POST, BINDING_HTTP_REDIRECT as REDIRECT
from saml2.authn_context import PASSWORD
from saml2.client import Saml2Client
from saml2.config import IdPConfig, SPConfig
from saml2.metadata import entity_descriptor
from saml2.saml import NameID
from saml2.server import Server
from saml2.xmldsig import DIGEST_SHA256, SIG_RSA_SHA256

port, key, certificate = sys.argv[1:]
BASE = f"http://127.0.0.1:{port}"
SERVICES = {
    "sp": {"endpoints": {"assertion_consumer_service": [(f"{BASE}/sp/acs", POST)]}, "authn_requests_signed": True,
           "want_assertions_signed": True, "want_response_signed": True},
    "idp": {"endpoints": {"single_sign_on_service": [(f"{BASE}/idp/sso", REDIRECT), (f"{BASE}/idp/sso", POST)]}},
}
app = Flask(__name__)
trusted, outstanding, waiting, options = [], {}, {}, {}


def config(role):
    service = {**SERVICES[role], "want_authn_requests_signed": options.get("signed_requests", False)}
    return (SPConfig if role == "sp" else IdPConfig)().load({
        "entityid": f"{BASE}/{role}", "key_file": key, "cert_file": certificate,
        "service": {role: service}, "metadata": {"inline": trusted}, "allow_unknown_attributes": True,
    })


def send(message, binding):
    if binding == REDIRECT:
        return "", 302, {"Location": dict(message["headers"])["Location"]}
    return message["data"]


@app.errorhandler(Exception)
def refuse(error):
    return f'<p role="alert">{type(error).__name__}</p>', 403


@app.post("/trust")
def trust():
    trusted[:] = [request.json["metadata"]]
    options.clear()
    options.update(request.json)
    return ""


@app.get("/<role>/metadata")
def metadata(role):
    return str(entity_descriptor(config(role)))


@app.get("/sp/login/<name>")
def login(name):
    binding = POST if name == "post" else REDIRECT
    ticket, message = Saml2Client(config("sp")).prepare_for_authenticate(
        binding=binding, relay_state="a b&c", sigalg=SIG_RSA_SHA256, digest_alg=DIGEST_SHA256)
    outstanding[ticket] = "/"
    return send(message, binding)


@app.post("/sp/acs")
def consume():
    answer = Saml2Client(config("sp")).parse_authn_request_response(request.form["SAMLResponse"], POST, outstanding)
    return {"name": answer.name_id.text, "attributes": answer.ava, "relay": request.form["RelayState"]}


@app.route("/idp/sso", methods=["GET", "POST"])
def single_sign_on():
    given = request.values
    asked = Server(config=config("idp")).parse_authn_request(
        given["SAMLRequest"], POST if request.method == "POST" else REDIRECT,
        sigalg=given.get("SigAlg"), signature=given.get("Signature"))
    waiting[asked.message.id] = asked.message
    page = make_response('<form method="post" action="check"><input name="u"><input name="p" type="password"></form>')
    page.set_cookie("request", asked.message.id)
    return page


@app.post("/idp/check")
def check():
    server = Server(config=config("idp"))
    terms = server.response_args(waiting.pop(request.cookies["request"]), [POST])
    if request.form["p"] != "engine":
        raise PermissionError
    answer = server.create_authn_response(
        {"mail": ["ada@example.test"], "displayName": ["Ada <&> Löve"]}, name_id=NameID(text=request.form["u"]),
        authn={"class_ref": PASSWORD}, **terms, **options.get("signing", {}))
    return send(server.apply_binding(POST, str(answer), terms["destination"], response=True), POST)


app.run("127.0.0.1", int(port))
