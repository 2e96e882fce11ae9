use proptest::prelude::*;

use super::names::is_secret_variable;
use super::*;

/// Each line has its secrets between « and ». They are all made up.
const SECRETS: &str = r#"
bad key «sk-ant-0123456789abcdef» at https://me:«hunter2»@db/x?key=«abcdefgh12»&page=2
API_KEY=«madeup0001madeup0001» AWS_SECRET_ACCESS_KEY=«/ade+up0002madeup/0002» make
export SECRET_KEY='«django-insecure-a#b$c(d»'; PASSWORD=«p@ss,w(ord» PGPASSWORD=«swordfish»
SECRET_KEY_BASE=«0f3a9c1d2b7e4f60a1» STRIPE_KEY=«a1b2c3d4e5» DB_PASS=«letmein» PIN_PASSWORD=«123456»
{"password": "«correct horse battery»", "accessToken":"«a1b2c3d4e5f6»", "user": "me"}
{\"client_secret\": \"«swordfish»\"}\n«ghp_0123456789abcdefghij»
{'api_key': '«abcdefgh»'} :password => "«opensesame»" os.environ["API_KEY"] = "«abcdefgh»"
password: «hunter2», and the password is «p@ssword». token: «550e8400-e29b-41d4-a716-446655440000»
host=db password=«swordfish» user=me
Authorization: Bearer «abc123def456» and authorization: Basic «dXNlcjpwYXNz»
{"Authorization": "Bearer «abcdefgh»"} curl -H 'X-Api-Key: «0123456789abc»' BEARER «0123456789abc»
login --password «hunter2» --token=«a1b2c3d4e5» //registry.example/:_authToken=«a1b2c3d4e5»
«sk_live_madeup0005madeup0005» «xoxb-123456789012-madeup0madeup0» «AKIAIOSFODNN7EXAMPLE».
«github_pat_0123456789abc» «AIzaSyMadeUp0123456789abc» «glpat-madeup0123456789» «hf_mAdEuPmAdEuPmAdE»
«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.bWFkZXVw» got...«sk-proj-madeup0123456789»
redis://:«p@ss»@cache:6379 https://«0123456789abcdef0123»@example.com/r.git
https://hooks.slack.com/«services/T0/B0/madeup0madeup0» https://api.telegram.org/bot«12:AAmadeup0x/getMe»
-----BEGIN RSA PRIVATE KEY-----«\nMIIEowIBAAKCAQEA0madeup+\nQ==\n»-----END RSA PRIVATE KEY-----
-----BEGIN PRIVATE KEY----- «MIIEowIBAAKCAQEA0madeup MIIEowIBAAKCAQEA1madeup» and it was cut
"#;

const ORDINARY: &str = r#"
Add bearer authentication to the API, and rotate the secret afterwards. Bearer tokens expire.
Use sk-learn-compatible-estimators, npm_config_registry, hf_hub_download and task-0123456789abc.
MAX_TOKENS=10000000 max_tokens=4096 TOKEN=12345678 EOS_TOKEN=endoftext TOKENIZERS_PARALLELISM=false
The password is required. Password: must be longer. The token is expired! secret: base64
{"password": "This field is required.", "token": "identifier", "key": "a1b2c3d4e5f6"}
tests/test_password.py::test_secret PASSED src/token.rs:12:5 test auth::token::parses_v2 ... ok
--- PASS: TestLogin2FA (0.00s) PWD=/home/me2/x 12 pass: 3 fail
login(password=password, api_key=settings.API_KEY, secret=new_secret) token = next_token(x2y)
password = base64.b64encode(x) password: String, api_key: Option<String>, secret: &str, token: TokenKind::Ident
PASSWORD=$DB_PASSWORD API_KEY=${KEY} SECRET=<yours> PASSWORD=******** token: ${{ secrets.TOKEN }}
PRIVATE_KEY=/etc/ssl/site.pem PASSWORD_MIN_LENGTH=12 CACHE_KEY=0123456789abcdef primary_key=True
ssh://git@example.com:22/a.git https://user:password@example.com POST /api/webhooks/incoming
commit 3fa9c1d20b7e4f60a13fa9c1d20b7e4f60a1 «no» é password=[secret]
A file that begins with -----BEGIN PRIVATE KEY----- is a private key.
"#;

#[test]
fn usual_secrets_are_masked_whole_and_nothing_beside_them() {
    let marked = crate::base::text::pattern("«[^»]*»");
    for line in SECRETS.lines() {
        let masked = mask_what_looks_secret(&line.replace(['«', '»'], ""));
        assert_eq!(masked, marked.replace_all(line, MASK));
        assert_eq!(mask_what_looks_secret(&masked), masked);
    }
}

#[test]
fn a_key_is_masked_in_colour() {
    assert_eq!(
        mask_what_looks_secret("\x1b[1;31msk-ant-0123456789abcdef\x1b[0m"),
        "\x1b[1;31m[secret]\x1b[0m"
    );
}

#[test]
fn words_numbers_and_code_stay() {
    for line in ORDINARY.lines() {
        assert_eq!(mask_what_looks_secret(line), line);
    }
}

#[test]
fn a_variable_is_secret_by_its_name_and_its_value() {
    for (name, value, is_secret) in [
        ("npm_token", "a1b2c3d4e5", true),
        ("DB_PASSWORD", "correct-horse-battery", true),
        ("OPENAI_API_KEY_2", "madeup0madeup0", true),
        ("PAGER_URL", "https://example.com/topic", true),
        ("MAX_TOKENS", "10000000", false),
        ("POSTGRES_PASSWORD", "postgres", false),
        ("SSH_KEY", "/home/me/.ssh/id_ed25519", false),
        ("SSH_AUTH_SOCK", "/tmp/ssh-a1b2c3d4e5f6g7/agent.1", false),
        ("GIT_CONFIG_KEY_0", "safe.directory", false),
        ("KEYBOARD_LAYOUT", "us-international", false),
        ("TOKEN_URL", "https://example.com/oauth2/token", false),
        ("PWD", "/tmp/a1b2c3d4e5f6g7", false),
    ] {
        assert_eq!(is_secret_variable(name, value), is_secret, "{name}");
    }
}

proptest! {
    #[test]
    fn any_text_can_be_masked(
        text in r#"(password|token|sk-|://|-----BEGIN PRIVATE KEY-----|\x1b\[|[ =:@"'\\é«a1Z.\n-]){0,40}"#
    ) {
        let masked = mask_what_looks_secret(&text);
        prop_assert!(masked == text || masked.contains(MASK));
    }
}
