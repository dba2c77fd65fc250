"""TLS and passwords towards etcd."""

import ssl

from conftest import run, wait_for
from farm_fixture import encoded, http


def make_certificate(folder, name, subject, *options):
    run(
        *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"),
        *("-subj", subject, "-keyout", f"{name}.key", "-out", f"{name}.crt", *options),
        cwd=folder,
    )
    return str(folder / f"{name}.crt"), str(folder / f"{name}.key")


def test_certificates_and_a_password(make_farm):
    farm = make_farm()
    authority, authority_key = make_certificate(farm.folder, "ca", "/CN=authority")
    stranger, _ = make_certificate(farm.folder, "stranger", "/CN=stranger")
    # With passwords, etcd's gateway refuses a certificate that has a common name.
    signed = ("-CA", authority, "-CAkey", authority_key, "-addext", "subjectAltName=IP:127.0.0.1")
    certificate, key = make_certificate(farm.folder, "node", "/O=trackd", *signed)
    context = ssl.create_default_context(cafile=authority)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.load_cert_chain(certificate, key)
    farm.url = farm.url.replace("http:", "https:")
    options = ["--cert-file", certificate, "--key-file", key, "--trusted-ca-file", authority]
    options += ["--client-cert-auth", "--bcrypt-cost", "4"]
    farm.start_etcd(*options, context=context)
    keys = {"permType": "READWRITE", "key": encoded("/trackd/hlt/"), "range_end": encoded("/trackd/hlt0")}
    for method, request in [
        ("user/add", {"name": "root", "password": "other"}),
        ("role/add", {"name": "root"}),
        ("user/grant", {"user": "root", "role": "root"}),
        ("user/add", {"name": "daq", "password": 'pä ss"'}),
        ("role/add", {"name": "daq"}),
        ("role/grant", {"name": "daq", "perm": keys}),
        ("user/grant", {"user": "daq", "role": "daq"}),
        ("enable", {"": ""}),
    ]:
        assert http(f"{farm.url}/v3/auth/{method}", request, context)[0] == 200
    password, wrong = farm.folder / "password", farm.folder / "wrong"
    password.write_bytes('\ufeffpä ss"\r\n'.encode())
    wrong.write_text("guess\n")
    tls = {"ca_file": authority, "cert_file": certificate, "key_file": key}
    right = farm.access = {**tls, "user": "daq", "password_file": str(password)}
    farm.start_node(1)
    farm.await_shares()

    for farm.access, message in [
        ({**right, "password_file": wrong}, "authentication failed"),
        (tls, "set farm.user"),
        ({**right, "ca_file": stranger}, "certificate"),
        ({"ca_file": authority}, "cannot reach etcd"),
    ]:
        refusal = farm.ask()
        assert refusal.returncode == 69
        assert message in refusal.stderr

    # A restart ends every token.
    farm.access = right
    farm.etcd.kill()
    wait_for(lambda: not farm.node_status(1)["farm"]["etcd_up"])
    farm.start_etcd(*options, context=context)
    farm.await_shares()
    assert 'ss"' not in farm.log("node1")
