"""Credentials are masked in any spelling, and nothing else is touched."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.errors import NotAllowed
from ledger.language.masking import mask, mask_json, unmask
from tests.audit.stories import KEY
from tests.support.agent import Agent

# Each credential stands between « and ».
MARKED = r"""
mysql -p«SECRET»
Connect with `mysql -h db -u root -p«swordfish» shop`.
mysqldump --user=app -p'«two words»' shop
mysql --password=«swordfish» shop
curl -u admin:«SECRET» https://ci.test
curl -sS -X POST --user "admin:«p@ss(w0rd»" https://ci.test
curl -su admin:«hunter2» https://ci.test
curl -H "X-Api-Key: «9f8e7d6c5b4a»" https://ci.test
wget --password «hunter22» https://ci.test
sshpass -p «swordfish» ssh -p 2222 deploy@ci.test
docker login -u ada -p «swordfish» registry.test
redis-cli -h cache -a «swordfish» ping
sqlcmd -S db -U sa -P «Swordfish!»
ldapsearch -D cn=admin -w «swordfish»
openssl rsa -passin pass:«swordfish»
PGPASSWORD=«swordfish» psql
export STRIPE_KEY=«4fJ8s0Qm2LzX7wYb»
CREATE USER app IDENTIFIED BY '«swordfish»';
ALTER ROLE app WITH PASSWORD '«swordfish»';
Server=db;User Id=sa;Password=«Sw0rdfish»;Database=shop
postgres://app:«p@ssw0rd»@db/app
https://api.test/v1?access_token=«a1b2c3d4e5»&page=2
<password>«hunter22»</password>
the password for staging is «SECRET»
The password for staging is «swordfish». Never commit it.
The password for the staging database is «Tr0ub4dor&3», so keep it private.
The password for admin@shop.test is "«correct horse battery»".
I changed the password to «hunter22».
Log in as ada with password «hunter22».
**Password:** «hunter22»
pw: «hunter22»
The password is «unicorn42».
DB_PASSWORD=«my_secret_password»
{"password": "«interesting»"}
The key password is «hunter22».
Staging password: «swordfish»
Use the password "«swordfish»" for staging.
The API key for the sandbox is «a81f03c77be24d19».
My token is «12345678-90ab-cdef-1234-567890abcdef».
password = "«john.smith1»"
client_secret := `«Zq8~kP2.vX9_mL4-tR7»`
aws_secret_access_key = «wJa8rXUtnF3MI/K7MDENG/bPxRfiCYz9Qk2LmTvB»
测试环境的密码为«hunter22»，不要提交。
数据库密码是«swordfish»。
Use «sk-live-abcdefghijklmnop1234» and «hf_qWzXrTbNmKpLvCdFgHjSaYeUiOtRwZxQb».
""".strip().splitlines()

ORDINARY = r"""
function sign(privateKey: Uint8Array): Uint8Array
let private_key = vec![0u8; 32];
POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?POSTGRES_PASSWORD is required}
Never drop the constraint pk_order_items_2024_archive.
Keep sk_customer_dim_2024_v2, rk_region_lookup_table_01 and pk_tblsrvcfg_20240101_old.
Use sk-learn-pipeline-v2-experiments, pypi-publish-github-action and npm_config_registry_override_url.
Call hf_hub_download_with_retry_v2 once.
apiKey = process.env.S3_API_KEY
api_key=os.environ["S3_API_KEY"]
const token = await getOAuth2Token(user1)
token: ${{ secrets.GH_TOKEN2 }}
password = settings.DB2_PASSWORD
password = sha256(salt + plain)
password=new_password2
password: Optional[str] = None
secret = S3_SECRET_V2
login({password: user1Password, token: token2}, private_key: Ed25519PrivateKey)
Always encode the token to base64url.
DB_PASSWORD=$DB2_PASSWORD and API_KEY=<your-key> and GITHUB_TOKEN=your_token_here
SORT_KEY=created_at and PARTITION_KEY=customers
private_key = ~/.ssh/id_ed25519
The private key is deploy-2024.pem.
primary key: order_id_2024
cache_key = "a81f03c77be24d19"
The token is ERC-20, and the max token is 128000.
The password is hashed with bcrypt. The password is incorrect. The password is case-sensitive.
The password for staging is in the vault.
If the password is longer, reject it. The password is secret, and the password is unique.
The password is 12 characters long, and the password is SHA-256.
Send the password to admin@shop.test.
Hash each password with argon2id.
{"password": "Enter your password", "type": "password", "new_password": "string"}
mysql -u root -p shop, then mysql -P3306 -p$DB_PASSWORD
mkdir -pv build && docker run -p 8080:80 -u 1000:1000 shop && git push -u origin main:main
curl -u "$USER:$PASSWORD" https://ci.test
postgres://app:${DB_PASSWORD}@db/app and http://localhost:3000?to=ada@shop.test
Use Bearer authentication. Authorization: Bearer $TOKEN
Revert commit 4fa81f03c77be24d19 for order 12345678-90ab-cdef-1234-567890abcdef.
密码是必填项，token 是 JWT。
""".strip().splitlines()


@pytest.mark.parametrize("marked", MARKED)
def test_the_credential_is_masked_and_nothing_beside_it(marked):
    text, expected = re.sub("[«»]", "", marked), re.sub("«.*?»", "[masked]", marked)
    assert mask(text) == mask(expected) == expected
    assert json.loads(mask_json(json.dumps({"text": text}))) == {"text": expected}


@pytest.mark.parametrize("text", ORDINARY)
def test_names_code_and_prose_stay_verbatim(text):
    assert mask(text) == text


async def test_a_pin_and_a_handoff_keep_names_and_lose_credentials(proxy):
    names = ("pk_order_items_2024_archive", "apiKey = process.env.S3_API_KEY")
    agent = Agent(proxy)
    await agent.says(f"Never drop the constraint {names[0]}. Always write `{names[1]}`.")
    await agent.says("Always use `mysql -pswordfish` and `curl -u admin:marlinspike`.")
    await agent.says("Never forget that the password for staging is barracuda.")
    await agent.compacts()

    for text in ((await agent.says("Carry on.")).pin, (await proxy.cli("handoff")).out.replace("\\", "")):
        assert all(name in text for name in (*names, "mysql -p", "admin:", "password for staging"))
        assert not re.search("swordfish|marlinspike|barracuda", text)


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (f"first line\n{KEY}", KEY),
        ("postgres://app:s3cret-pw@db/app", "s3cret-pw"),
        ("DB_PASSWORD=swordfishes", "swordfishes"),
        ('{"password": "swordfish"}', "swordfish"),
        ("Authorization: Basic YWRhOmxvdmVsYWNl", "YWRhOmxvdmVsYWNl"),
        ("密码是 hunter2hunter2", "hunter2"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIEow\nIBAAKC\n-----END RSA PRIVATE KEY-----", "IBAAKC"),
    ],
)
def test_a_credential_is_masked_in_text_in_json_and_in_json_within_json(text, secret):
    assert secret not in mask(text)
    for body in (json.dumps({"text": text}), json.dumps({"arguments": json.dumps({"command": text})})):
        assert secret not in str(json.loads(mask_json(body)))


@pytest.mark.parametrize(
    "text",
    [
        "The password is required.",
        "Use task-runner-for-the-whole-team.",
        '{"max_tokens": 100000, "token": 1234567}',
    ],
)
def test_prose_and_numbers_are_left_alone(text):
    assert mask_json(text) == text


@given(st.lists(st.integers(0, len(KEY) + 10), max_size=8).map(sorted))
def test_a_credential_is_masked_wherever_a_stream_cuts_it(cuts):
    text = f"Use {KEY} today"
    deltas = [text[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
    stream = "".join(f"data: {json.dumps({'delta': {'content': delta}})}\n\n" for delta in deltas)
    events = mask_json(stream, streamed=True).split("data: ")[1:]
    assert "".join(json.loads(event)["delta"]["content"] for event in events) == "Use [masked] today"


@given(st.dictionaries(st.text(max_size=5), st.text() | st.text().map(lambda text: f"{text} {KEY}")))
def test_masked_json_is_still_json(value):
    masked = mask_json(json.dumps(value))
    assert json.loads(masked).keys() == value.keys()
    assert KEY not in masked


TWO = "DB_PASSWORD=swordfish1\nMAIL_PASSWORD=haddock22"


@pytest.mark.parametrize(
    ("edited", "stored"),
    [
        ("MAIL_PASSWORD=[masked]\nDB_PASSWORD=[masked]", "MAIL_PASSWORD=haddock22\nDB_PASSWORD=swordfish1"),
        ("Only this:\nMAIL_PASSWORD=[masked]", "Only this:\nMAIL_PASSWORD=haddock22"),
        ("PG_PASSWORD=[masked]\nMAIL_PASSWORD=[masked]", "PG_PASSWORD=swordfish1\nMAIL_PASSWORD=haddock22"),
        ("DB_PASSWORD=changed99", "DB_PASSWORD=changed99"),
    ],
)
def test_each_mask_in_an_edited_text_gets_its_own_value_back(edited, stored):
    assert unmask(edited, TWO) == stored


def test_a_mask_that_could_be_either_value_is_refused():
    with pytest.raises(NotAllowed, match="not clear which"):
        unmask("PG_PASSWORD=[masked]", TWO)


@given(st.lists(st.sampled_from([*TWO.split(), KEY, "[masked]", "and", "\n"])).map(" ".join))
def test_a_text_that_is_saved_as_it_was_shown_does_not_change(text):
    assert unmask(mask(text), text) == text
