#!/usr/bin/env bash
# Runs the AWX that install.sh put into $1, with its data in the empty folder $2, and serves $2/repository by Git.
# It has its own mounts and processes, so nothing outlives it. Start it in the lab's network.
set -euo pipefail
[ $$ = 1 ] || exec unshare --mount --pid --fork --kill-child --mount-proc "$0" "$@"
installed=$1 data=$2 here=$(realpath "$(dirname "$0")")
export PATH=$here/engine:$installed/server/bin:$installed/stores/bin:$installed/receptor/usr/bin:/usr/sbin:/usr/bin
export AWX_IMAGE=$installed/image AWX_LOGGING_MODE=stdout LANG=C.UTF-8

mkdir "$data"/{etc,work,projects,output}
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$data/etc,workdir=$data/work" /etc
mount -t tmpfs tmpfs /run
mkdir -p /etc/{tower,receptor} /run/redis
cat >/etc/tower/settings.py <<END
SECRET_KEY = BROADCAST_WEBSOCKET_SECRET = "of the lab"
DATABASES = {"default": {"ENGINE": "awx.main.db.profiled_pg", "ATOMIC_REQUESTS": True, "NAME": "postgres", "USER": "awx", "HOST": "127.0.0.1"}}
ALLOWED_HOSTS = ["*"]
CLUSTER_HOST_ID = "awx"
PROJECTS_ROOT, JOBOUTPUT_ROOT, AWX_ISOLATION_BASE_PATH = "$data/projects", "$data/output", "/run"
AWX_ISOLATION_SHOW_PATHS = []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = False
RECEPTOR_NO_SIG = True
# As Ansible Automation Platform 2.5 runs it behind its gateway.
OPTIONAL_API_URLPATTERN_PREFIX = "controller"
END
cat >/etc/receptor/receptor.conf <<END
- node: {id: awx, datadir: /run/receptor}
- local-only:
- control-service: {service: control, filename: /run/receptor.sock}
- work-command: {worktype: local, command: ansible-runner, params: worker, allowruntimeparams: true}
END

unprivileged=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
cd /run
install -d -o nobody /run/postgres
"${unprivileged[@]}" initdb -D /run/postgres -U awx -A trust --no-sync
"${unprivileged[@]}" pg_ctl -D /run/postgres -o "-k /run/postgres -c fsync=off" start
redis-server --port 0 --unixsocket /run/redis/redis.sock --save "" &
receptor --config /etc/receptor/receptor.conf &
git daemon --listen=127.0.0.1 --export-all --base-path="$data" &

# The migrations take minutes, and their outcome is always the same.
if [ -e "$installed/database.sql" ]; then
  psql -q -h 127.0.0.1 -U awx postgres <"$installed/database.sql"
else
  awx-manage migrate --noinput
  DJANGO_SUPERUSER_PASSWORD=admin awx-manage createsuperuser --noinput --username admin --email admin@lab.test
  awx-manage register_default_execution_environments
  awx-manage provision_instance --hostname awx --node_type hybrid
  awx-manage register_queue --queuename controlplane --instance_percent 100
  awx-manage register_queue --queuename default --instance_percent 100
  pg_dump -h 127.0.0.1 -U awx postgres >"$data/database.sql"
  mv "$data/database.sql" "$installed"
fi
awx-manage run_dispatcher &
awx-manage run_callback_receiver &
twistd -n --pidfile= web --listen tcp:8052:interface=127.0.0.1 --logfile "$data/requests.log" --wsgi awx.wsgi.application &
wait -n
