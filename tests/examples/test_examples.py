"""The examples, against third parties' emulators on loopback. Run by `make examples-test`."""

import io
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import boto3
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from sushy_tools.emulator.main import app
from werkzeug.serving import make_server

EXAMPLES = Path(__file__).parents[2] / "examples"
REGION = "eu-west-1"
KEYS = {"aws_access_key_id": "any", "aws_secret_access_key": "any"}


@contextmanager
def serving(application):
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


class Aws:
    """moto, with two habits of EC2's: it answers in pages, and a search by tags misses a new instance `lag` times."""

    def __init__(self):
        self.url, self.lag, self._misses, self.later_pages = "", 0, 0, 0
        self._moto = DomainDispatcherApplication(create_backend_app)

    def __call__(self, request, respond):
        body = request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
        query = dict(parse_qsl(body.decode()))
        if query.get("Action") == "RunInstances":
            self._misses = self.lag
        elif query.get("Action") == "DescribeInstances" and "tag:slipway.kube/cluster" in query.values():
            blind = {"Filter.1.Name": "tag:none", "Filter.1.Value.1": "none"} if self._misses > 0 else {}
            self._misses -= 1
            self.later_pages += "NextToken" in query
            body = urlencode({**query, "MaxResults": 5, **blind}).encode()
        return self._moto({**request, "wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}, respond)

    def client(self, service):
        return boto3.client(service, REGION, endpoint_url=self.url, **KEYS)


@pytest.fixture(scope="module")
def aws():
    with serving(emulator := Aws()) as emulator.url:
        yield emulator


@pytest.fixture
def run(aws, tmp_path):
    def playbook(path, *options, **variables):
        environment = {
            **{name.upper(): value for name, value in KEYS.items()},
            **dict.fromkeys(("AWS_URL", "AWS_ENDPOINT_URL"), aws.url),
            "AWS_EC2_METADATA_DISABLED": "true",
            "PATH": os.environ["PATH"],
            "HOME": str(tmp_path),
            "LC_ALL": "C.UTF-8",
        }
        argv = [Path(sys.executable).with_name("ansible-playbook"), path, "-e", json.dumps(variables), *options]
        done = subprocess.run(
            argv, cwd=tmp_path, env=environment, input="", capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr
        return done.stdout

    return playbook


@pytest.fixture
def take(run, tmp_path):
    def tasks(*steps, **variables):
        (tmp_path / "play.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": steps}]))
        return run("play.json", **variables)

    return tasks


def test_the_ec2_provider_creates_lists_adopts_and_deletes(aws, take, tmp_path):
    ec2 = aws.client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.1.0/24", AvailabilityZone=f"{REGION}b")["Subnet"]["SubnetId"]
    group = ec2.create_security_group(GroupName="nodes", Description="any", VpcId=vpc)["GroupId"]
    machine = {"ImageId": ec2.describe_images()["Images"][0]["ImageId"], "InstanceType": "m5.large"}
    ec2.create_launch_template(LaunchTemplateName="web", LaunchTemplateData=machine)
    balancer = aws.client("elbv2")
    [targets] = balancer.create_target_group(Name="api", Protocol="TCP", Port=6443, VpcId=vpc)["TargetGroups"]

    def launch(name, cluster, pool=None):
        tags = {"Name": name, "slipway.kube/cluster": cluster, **({"slipway.kube/pool": pool} if pool else {})}
        tagged = [{"ResourceType": "instance", "Tags": [{"Key": key, "Value": value} for key, value in tags.items()]}]
        return ec2.run_instances(MinCount=1, MaxCount=1, TagSpecifications=tagged, **machine)["Instances"][0]

    old = [f"web-{number}" for number in range(7)]
    for name in old:
        launch(name, "shop", "web")
    launch("legacy", "shop")
    launch("bystander", "shop")
    namesake = launch("web-new", "other", "web")["InstanceId"]
    options = {"region": REGION, "launch_template": "web", "launch_template_version": 1, "security_groups": [group]}
    options |= {"subnets": {f"{REGION}b": subnet}, "target_group": targets["TargetGroupArn"]}
    pool = {"name": "web", "cluster": "shop", "role": "control_plane", "adopt": ["legacy"], "options": options}

    def listed_after(action, subject):
        role = str(EXAMPLES / "ec2_provider")
        steps = [{"include_role": {"name": role, "tasks_from": each}} for each in (action, "list")]
        keep = {"copy": {"content": "{{ provider_machines | to_json }}", "dest": str(tmp_path / "listed.json")}}
        take(*steps, keep, provider_pool=pool, provider_machine=subject)
        return {each["name"]: each for each in json.loads((tmp_path / "listed.json").read_text())}

    aws.lag = 2
    listed = listed_after("create", {"name": "web-new", "zone": f"{REGION}b", "user_data": "#cloud-config"})
    assert (sorted(listed), aws.later_pages > 0) == (["legacy", *old, "web-new"], True)
    new = listed["web-new"]
    [instance] = ec2.describe_instances(InstanceIds=[new["id"]])["Reservations"][0]["Instances"]
    assert (new["zone"], instance["SubnetId"], new["id"] != namesake) == (f"{REGION}b", subnet, True)
    assert [each["GroupId"] for each in instance["NetworkInterfaces"][0]["Groups"]] == [group]
    behind = balancer.describe_target_health(TargetGroupArn=options["target_group"])["TargetHealthDescriptions"]
    assert [each["Target"]["Id"] for each in behind] == [new["id"]]
    assert sorted(listed_after("delete", new)) == ["legacy", *old]


def test_autonodes_role_and_tag_are_made_once(aws, run, tmp_path):
    ec2, iam = aws.client("ec2"), aws.client("iam")
    named = [{"ResourceType": "security-group", "Tags": [{"Key": "Name", "Value": "2a0b-default-sg"}]}]
    group = ec2.create_security_group(GroupName="2a0b-default-sg", Description="any", TagSpecifications=named)[
        "GroupId"
    ]

    def policy(**statement):
        return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]}

    rights = json.dumps(policy(Action="ec2:RunInstances", Resource="*"))
    arn = iam.create_policy(PolicyName="karpenter", PolicyDocument=rights)["Policy"]["Arn"]
    issuer = {"Federated": "arn:aws:iam::123456789012:oidc-provider/oidc.example.com/2a0b"}
    trust = policy(Action="sts:AssumeRoleWithWebIdentity", Principal=issuer)
    (tmp_path / "trust.json").write_text(json.dumps(trust))
    given = {"region": REGION, "cluster_id": "2a0b", "role_name": "shop-karpenter", "karpenter_policy_arn": arn}
    for options, changed in ((["--check"], 2), ([], 2), ([], 0)):
        output = run(EXAMPLES / "autonode-aws.yml", *options, trust_policy=str(tmp_path / "trust.json"), **given)
        assert f"changed={changed} " in output
    role = iam.get_role(RoleName="shop-karpenter")["Role"]
    assert (role["AssumeRolePolicyDocument"], role["Arn"] in output) == (trust, True)
    assert iam.list_attached_role_policies(RoleName="shop-karpenter")["AttachedPolicies"][0]["PolicyArn"] == arn
    tags = ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"][0]["Tags"]
    assert {"Key": "karpenter.sh/discovery", "Value": "2a0b"} in tags


def test_the_redfish_fence_turns_a_system_on_and_off(take, tmp_path):
    app.configure(extra_config={"SUSHY_EMULATOR_FAKE_DRIVER": True, "SUSHY_EMULATOR_STATE_DIR": str(tmp_path)})
    path = app.test_client().get("/redfish/v1/Systems").json["Members"][0]["@odata.id"]
    with serving(app) as url:
        host = {"name": "w1", "redfish_system": url + path, "redfish_user": "admin", "redfish_password": "any"}
        for power in ("on", "off", "off"):
            fence = {"include_tasks": str(EXAMPLES / "fence-redfish.yml")}
            check = {"assert": {"that": f"slipway_host_is_off == {power == 'off'}"}}
            take({"add_host": host}, fence, check, slipway_node="w1", slipway_power=power)
            assert app.test_client().get(path).json["PowerState"] == power.title()
