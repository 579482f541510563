"""An OpenID Connect provider made of Authlib's grants, on Flask. Its one argument is the port."""
import os
import sys
import time
from types import SimpleNamespace

from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2 import rfc7009, rfc7636, rfc7662, rfc8628
from authlib.oauth2.rfc6749 import ClientMixin, grants
from authlib.oidc.core import OpenIDCode, UserInfo
from flask import Flask, jsonify, redirect, request, session
from joserfc.jwk import ECKey

os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
ISSUER = f"http://127.0.0.1:{sys.argv[1]}"
KEY = ECKey.generate_key("P-256", auto_kid=True)
codes, tokens, devices = {}, [], {}


class Client(ClientMixin):
    client_id = "app"
    id_token_signed_response_alg = "ES256"
    def get_client_id(self): return "app"
    def get_default_redirect_uri(self): return None
    def get_allowed_scope(self, scope): return scope or ""
    def check_redirect_uri(self, uri): return uri == "http://127.0.0.1/callback"
    def check_client_secret(self, secret): return secret == "app-secret"
    def check_endpoint_auth_method(self, method, endpoint): return method != "none"
    def check_response_type(self, kind): return kind == "code"
    def check_grant_type(self, kind): return True


class Token(SimpleNamespace):
    def check_client(self, client): return True
    def get_scope(self): return self.scope
    def get_expires_in(self): return 60
    def is_expired(self): return False
    def is_revoked(self): return self.revoked


def find(value):
    return next((one for one in tokens if value in (one.access, one.refresh) and not one.revoked), None)


def save(token, asked):
    tokens.append(Token(access=token["access_token"], refresh=token.get("refresh_token"),
                        scope=token.get("scope", ""), user=asked.user, revoked=False))


class Code(SimpleNamespace):
    def get_redirect_uri(self): return self.redirect_uri
    def get_scope(self): return self.scope
    def get_nonce(self): return getattr(self, "nonce", None)
    def get_auth_time(self): return int(time.time())
    def get_acr(self): return None
    def get_amr(self): return None


class CodeGrant(grants.AuthorizationCodeGrant):
    def save_authorization_code(self, code, asked): codes[code] = Code(**asked.payload.data, code=code, user=asked.user)
    def query_authorization_code(self, code, client): return codes.get(code)
    def delete_authorization_code(self, code): del codes[code.code]
    def authenticate_user(self, code): return code.user


class Identity(OpenIDCode):
    def exists_nonce(self, nonce, asked): return False
    def resolve_client_private_key(self, client): return KEY
    def get_client_algorithm(self, client): return "ES256"
    def get_client_claims(self, client): return {"iss": ISSUER, "aud": ["app"]}
    def generate_user_info(self, user, scope): return UserInfo(sub=user, name="Ada Lovelace")


class RefreshGrant(grants.RefreshTokenGrant):
    INCLUDE_NEW_REFRESH_TOKEN = True
    def authenticate_refresh_token(self, value): return find(value)
    def authenticate_user(self, token): return token.user
    def revoke_old_credential(self, token): token.revoked = True


class PasswordGrant(grants.ResourceOwnerPasswordCredentialsGrant):
    def authenticate_user(self, name, password): return name if password == "engine" else None


class DeviceEndpoint(rfc8628.DeviceAuthorizationEndpoint):
    INTERVAL = 1
    def get_verification_uri(self): return f"{ISSUER}/activate"
    def save_device_credential(self, client_id, scope, data):
        devices[data["device_code"]] = rfc8628.DeviceCredentialDict(data, client_id="app", scope=scope, expires_at=time.time() + 60)


class DeviceGrant(rfc8628.DeviceCodeGrant):
    def query_device_credential(self, code): return devices.get(code)
    def query_user_grant(self, user_code): return "ada", True
    def should_slow_down(self, credential): return False


class Introspection(rfc7662.IntrospectionEndpoint):
    def query_token(self, value, hint): return find(value)
    def check_permission(self, token, client, asked): return True
    def introspect_token(self, token): return {"active": True, "sub": token.user, "scope": token.scope}


class Revocation(rfc7009.RevocationEndpoint):
    def query_token(self, value, hint): return find(value)
    def revoke_token(self, token, asked): token.revoked = True


app = Flask(__name__)
app.config.update(SECRET_KEY=os.urandom(16), OAUTH2_REFRESH_TOKEN_GENERATOR=True)
server = AuthorizationServer(app, lambda name: Client() if name == "app" else None, save)
server.register_grant(CodeGrant, [rfc7636.CodeChallenge(required=True), Identity(require_nonce=True)])
for grant in (grants.ClientCredentialsGrant, RefreshGrant, PasswordGrant, DeviceGrant):
    server.register_grant(grant)
for endpoint in (DeviceEndpoint, Introspection, Revocation):
    server.register_endpoint(endpoint)


@app.get("/.well-known/openid-configuration")
def discovery():
    names = ("authorization", "token", "userinfo", "device_authorization", "introspection", "revocation")
    return {"issuer": ISSUER, "jwks_uri": f"{ISSUER}/keys", **{f"{name}_endpoint": f"{ISSUER}/o/{name}" for name in names}}


@app.get("/keys")
def keys():
    return {"keys": [KEY.as_dict(private=False)]}


@app.route("/login", methods=["GET", "POST"])
def login():
    if request.form.get("csrf") == "a&b" and request.form.get("secret") == "engine":
        session["user"] = request.form["who"]
        return redirect(session["next"])
    return """<FORM method=POST action='/login'><input type=hidden name=csrf value='a&amp;b'>
      <input name="who"><input type="password" name="secret" /><input type=submit></FORM>"""


@app.route("/o/authorization", methods=["GET", "POST"])
def authorization():
    if "user" not in session:
        session["next"] = request.full_path
        return redirect("/login")
    grant = server.get_consent_grant(end_user=session["user"])
    if request.method == "GET":
        return '<form method="post"><button name="agree" value="yes">Allow</button><button name="no">Deny</button></form>'
    return server.create_authorization_response(grant=grant, grant_user=request.form.get("agree") and session["user"])


@app.get("/o/userinfo")
def userinfo():
    token = find(request.headers["Authorization"].removeprefix("Bearer "))
    return {"sub": token.user} if token else (jsonify(error="invalid_token"), 401)


@app.post("/o/<name>")
def back_channel(name):
    return server.create_token_response() if name == "token" else server.create_endpoint_response(name)


app.run("127.0.0.1", int(sys.argv[1]))
