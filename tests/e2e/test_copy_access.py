"""The history and the copy, on servers that each have their own login and authority."""

from tests.harness.access import Authority
from tests.harness.history import fleet_log, json_lines


def test_each_side_has_its_own_login_and_tls(start_server, stationdb, tmp_path):
    def guarded(user):
        folder = tmp_path / user
        folder.mkdir()
        password, users = folder / "password", folder / "users"
        password.write_text(f"the password of {user}\n")
        stationdb(
            "user",
            "add",
            user,
            "--role",
            "admin",
            "--users",
            users,
            "--new-password-file",
            password,
        )

        authority = Authority(folder)
        certificate, key = authority.sign("server", "IP:127.0.0.1")
        server = start_server(f"--users={users}", f"--tls-cert={certificate}", f"--tls-key={key}")
        return {
            "port": server.port,
            "user": user,
            "password-file": password,
            "tls-ca": authority.certificate,
        }

    def flags(side, prefix=""):
        return [f"--{prefix}{name}={value}" for name, value in side.items()]

    def copy(source, target, status):
        hosts = ["--from", "127.0.0.1", "--to", "127.0.0.1", "--state", tmp_path / "state"]
        sides = [*flags(source, "from-"), *flags(target, "to-")]
        return stationdb("copy", "ocpp", *hosts, *sides, status=status)

    source, target = guarded("ann"), guarded("bob")
    (tmp_path / "log").write_text(json_lines(fleet_log(40, ["s"])))
    stationdb("ocpp", "import", tmp_path / "log", *flags(source))

    for name in "password-file", "tls-ca":
        assert "the source: " in copy(source | {name: target[name]}, target, 1).stderr
        assert "the target: " in copy(source, target | {name: source[name]}, 1).stderr

    copy(source, target, 0)
    output = stationdb("ocpp", "history", "s", "--to", "2025-03-02", *flags(target)).stdout
    assert output.endswith("\n40 of 40 results\n")
