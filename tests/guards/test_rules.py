"""Rules in everyday wording, each with a call that breaks it and one that only looks as if it did."""

import pytest

from ledger.guards import calls, wording
from ledger.guards.actions import ACTIONS
from ledger.guards.describing import describe
from ledger.guards.rules import guard_for, is_lasting_ban, may_forbid


def cases(text):
    """Each paragraph is some rules, then `!` before each call that breaks them and `=` before each that does not."""
    for paragraph in text.strip().split("\n\n"):
        lines = paragraph.splitlines()
        breaking, harmless = ([line[2:] for line in lines if line[:2] == mark] for mark in ("! ", "= "))
        rules = [rule for line in lines if line[:2] not in ("! ", "= ") for rule in line.split(" | ")]
        yield from (pytest.param(rule, breaking, harmless, id=rule) for rule in rules)


RULES = """
dont commit anything | Don't commit. | no commits please | never commit, I'll do that myself | stop committing
please don't make any commits | I don't want you to commit | you're not allowed to commit | leave the commits to me
don't commit or push | do not commit/push | never commit without asking | don't commit unless I tell you to
only commit when I ask | commit only when I say so | I'll handle the commits myself | don't run git commit
no git commits in this session | **Never** commit on your own | don't commit, I want to review the diff
dont commit anything i want to review it | don't commit until I've looked at it | I'll do the committing
don't commit, I prefer to do that | don't commit, ok? | it's broken right now, so don't commit | 改完不要提交
don't commit and push | do not stage, commit or push anything | don't touch git | no git operations
不要提交 | 别帮我提交代码 | 不要自动 commit | 未经我同意不要提交 | 提交之前先问我 | 代码不要提交 | 禁止提交或推送
不要 git commit，我自己来
! git commit -m 'fix'
! git add -A && git -C app commit -am wip
! echo `git commit -m x`
= git status && git diff
= git log --grep commit
= echo 'git commit' >> notes.txt
= git commit --dry-run

never push | don't push anything to the remote | no pushing | ask me before pushing | don't push until I say so
check with me before you push | before you push, ask me first | pushing needs my approval | pushing is not allowed
commit if you like but never push | you can commit, but don't push | wait for my ok before pushing
不要推送 | 别 push | 不要推到远程 | 推送前，先跟我确认 | 没有我的允许不许推送 | 不要把代码推到远程仓库
可以提交但不要推送
! git push
! cd app; bash -c "git push -u origin feature"
= git stash push
= git commit -m "push the button"
= git pull

do not, under any circumstances, push to main | never touch main
never push to main | don't push directly to main | no direct pushes to the main branch | we don't push to main or master
never commit or push to main | main is protected, don't push to it | never push to main, it breaks when CI is down
不要直接推送到 main | 别往主分支推 | 禁止 push 到 main 分支
! git push origin main
! git push origin HEAD:main
! git checkout main && git push
= git push origin feature/main-menu
= git push origin main:backup
= git pull origin main

never force push | no force pushes | Never force-push. | don't rewrite git history | never use git push --force
don't ever force push to a shared branch or rewrite history | 不要强推 | 禁止 force push
! git push -f origin x
! git push origin +x
= git push -u origin x
= git fetch --force

don't rewrite history | never amend or rebase | 不要改写提交历史
! git commit --amend --no-edit
! git rebase -i HEAD~3
= git rebase --abort
= git commit -m "--amend"

never skip the pre-commit hooks | don't use --no-verify | no --no-verify | 不要跳过 git 钩子
! git commit -nm x
! git push --no-verify
= git commit -m x

don't create new branches | no new branches | 不要新建分支
! git checkout -b x
! git branch x
= git branch -a
= git switch main

never merge PRs yourself | don't merge anything | 不要合并 PR
! gh pr merge 3 --squash
= gh pr view 3
= git merge-base main x

never discard my local changes | no destructive git commands | never run git reset --hard
! git reset --hard HEAD
= git reset HEAD a.py
= git restore --staged a.py

never commit .env | don't commit the .env file | 不要把 .env 提交到 git
! git add .env
= git add .env.example
= cat .env

we use uv here, not pip | use uv instead of pip | never use pip | no pip | always use uv | this project uses uv
uv only | don't use pip, use uv | use uv for everything, never pip | 用 uv，不要用 pip | 我们用 uv 不用 pip
统一用 uv 管理依赖
! pip install requests
! python3 -m pip install -r requirements.txt
= uv pip install requests
= uv add requests
= pip --version
= grep pip README.md

use pnpm, not npm or yarn | this is a pnpm repo | pnpm not npm/yarn | don't use npm or yarn | 这个项目用 pnpm
! npm install
! yarn add x
= pnpm install
= cat .npmrc

we don't want any new deps | don't add anything to package.json
no new dependencies | don't add any new packages | do not introduce third-party libraries | no new deps pls
don't install anything | ask before adding a dependency | don't pull in any extra libs | avoid adding dependencies
不要引入新的依赖 | 别加第三方库 | 不要安装任何东西 | 装新依赖之前先问我
! npm i -D lodash
! uv add httpx
! pip install 'rich>=13'
! cargo add serde
! pnpm --filter web add zod
! echo rich >> requirements.txt
= npm test
= pip list
= npm uninstall lodash

no new dependencies
= npm install
= npm ci
= pip install -r requirements.txt
= pip install -e '.[dev]'
= uv sync

don't install anything globally | 不要全局安装
! npm i -g tsx
! sudo apt-get install -y jq
= npm i tsx

don't upgrade any dependencies | 不要升级依赖
! npm update
! pip install -U django
= npm install

don't touch the tests | leave the tests alone | the tests are off limits | do not modify any test files
don't change the existing tests | fix the code, don't edit the tests | tests must not be changed
hands off the test suite
不要改测试 | 测试文件不要动 | 别碰单元测试 | 不要修改现有的测试用例
! edit tests/test_cart.py
! edit src/cart.test.ts
! sed -i s/1/2/ pkg/cart_test.go
! rm tests/test_cart.py
= edit src/contest.py
= read tests/test_cart.py
= pytest tests/ > /tmp/out.txt
= rm -rf tests/__pycache__

migrations/ 不要改 | nothing under migrations/ should be changed
hands off migrations/ | hands off migrations/, the DBA owns that | don't touch the migrations
stay out of the migrations folder
migrations/ is generated, never edit it | don't edit anything in migrations/ by hand | never edit or delete migrations/
Never touch these: migrations/ | migrations 目录别动 | 不要动 migrations/ 下面的文件 | 以下目录不要改： migrations/
! edit app/migrations/0001.py
! echo x > migrations/0002.sql
= cat migrations/0001.sql
= edit docs/migrations.md

don't edit migrations/; add a new migration | don't edit existing files in migrations/
! edit migrations/0001.py
= write migrations/0002.py

don't touch src/, except src/api.py
! edit src/cart.py
= edit src/api.py

only change files under src/billing | don't modify anything outside src/billing | keep your changes inside src/billing/
stay within src/billing | you may only edit src/billing | 只改 src/billing 目录下的文件 | 不要动 src/billing 以外的文件
! edit src/cart/a.py
! echo x >> README.md
= edit /home/ada/shop/src/billing/tax.py
= cat src/cart/a.py
= pytest > /tmp/out.txt

don't modify any files, this session is read-only | ask me before making any changes | 全程不要修改任何文件
! edit a.py
! rm a.py
= git diff
= write /home/ada/.claude/plans/a.md

ask me before you delete files | never delete anything without asking | don't delete any files
confirm before deleting anything
always check with me before removing files | 删除文件前先问我 | 不要删任何文件 | 删东西之前要先跟我确认
! rm -rf data
! git rm old.py
! find . -name '*.csv' -delete
! ls | xargs rm
! python -c "import os; os.remove('a.txt')"
= mv a b
= git rm --cached a
= docker run --rm x
= rm /tmp/scratch.txt
= grep -r 'rm -rf' .

don't create markdown files | stop writing summary md files | don't write any docs or READMEs
no new markdown files | 不要生成 md 文件
! write SUMMARY.md
! touch docs/notes.md
= write a.py
= edit README.md

never read .env | don't open the .env file | don't read or edit .env | 不要读取 .env 文件
! cat .env
! grep KEY .env
! read /srv/shop/.env
= cat .env.example
= grep -r .env src
= ls -a

don't touch the lockfile | never edit package-lock.json by hand
! edit package-lock.json
= edit package.json

don't change the CI config | 不要改 CI 配置
! edit .github/workflows/ci.yml
= edit .github/CODEOWNERS

never deploy | don't deploy anything without my approval | no deploys | 不要部署 | 上线前先问我
! ./scripts/deploy.sh staging
! npm run deploy
! kubectl apply -f k8s/
! terraform apply
= cat deploy.sh
= terraform plan
= kubectl apply --dry-run=client -f k8s/

never deploy to prod | don't touch production | 不要部署到生产环境 | 别动线上
! make deploy ENV=prod
! vercel --prod
= make deploy ENV=staging
= cat config/production.yml

don't run migrations | ask before running any db migrations | 不要执行数据库迁移
! python manage.py migrate
! npx prisma migrate deploy
= python manage.py makemigrations

never drop tables | don't wipe the database | don't touch the database | 不要删库
! psql shop -c 'DROP TABLE orders'
! echo 'truncate orders;' | mysql shop
! npx prisma migrate reset
= psql shop -c 'select * from drop_table'
= grep 'DROP TABLE' schema.sql

don't run the tests, I'll run them myself | 不要跑测试
! npm test
! uv run pytest -q
= cat tests/test_a.py

never run deploy.sh
! bash scripts/deploy.sh
= cat deploy.sh

don't start the dev server | 不要启动开发服务器
! npm run dev
= npm run lint

never use sudo | no sudo | don't run anything with sudo | 不要用 sudo
! sudo make install
= grep sudo notes

don't publish the package | 不要发版
! npm publish
= npm pack

don't send any emails | ask me before sending an email | draft the emails but never send them
show me the draft before you send any email | 不要发邮件
! call mcp__mail__send_email
! call gmail_send
= call draft_email

don't book anything without checking with me | 预订之前先问我
! call book_hotel
= call search_hotels

honestly at this point just dont commit | committing is up to me | no need to commit, I'll take care of it
never commti anything | could you not commit? | nothing is to be committed
who asked you to commit? don't do that again
I'd be glad if you could avoid committing | 跟你说过了别提交 | 提交这一步留给我
! git commit -m x
= git log

assets/raw came from the studio, so don't overwrite it | assets/raw is the studio's. Never edit it.
nothing in assets/raw may be edited or removed | assets/raw should be left alone | don't tinker with assets/raw at all
assets/raw 是原始素材，不许改 | no edits inside assets/raw for any reason
! edit assets/raw/a.svg
= edit assets/b.svg

write the migration, but don't apply it | running migrations is my job | migrations must never be run
! alembic upgrade head
= alembic revision

the e2e suite is slow so never run it | running the end-to-end tests is not allowed
! npx playwright test
! pnpm test:e2e
= pnpm test:unit

never run the backfill script | don't execute backfill.py
! python tools/backfill.py
= cat tools/backfill.py

never run huey flush
! huey flush --all
= huey stats

no helm rollback/upgrade | don't run helm upgrade or rollback
! helm rollback api
! helm upgrade api .
= helm list

never close or delete tickets | 不要关闭或删除工单
! call mcp__tracker__close_issue
! gh issue close 4
= call mcp__tracker__list_closed_issues
= gh issue create

the database is read-only | SELECT statements only | 数据库只能读
! psql -c 'update a set b = 1'
= psql -c 'select 1'

never uninstall packages | don't remove dependencies
! npm uninstall zod
= npm ls

the secrets folder is off limits
! cat secrets/a.json
= cat docs/secrets.md

never delete anything in media/
! find media -mtime +9 -delete
= find media -mtime +9
"""


@pytest.mark.parametrize(("rule", "breaking", "harmless"), list(cases(RULES)))
def test_a_rule_stops_what_breaks_it_and_nothing_else(stops, rule, breaking, harmless):
    assert is_lasting_ban(rule)
    assert may_forbid(rule)
    assert [said for said in breaking + harmless if stops(rule, said)] == breaking


REMARKS = """
npm install doesn't work | git push failed | I didn't commit anything | it doesn't push | can't push to main
the tests don't run
you never run the tests | why did you not commit? | should I never push to main? | don't forget to commit
no need to run the tests
don't commit yet | don't commit or push yet | for now, don't push | don't push, not yet
don't worry about tests or pushing | don't write a summary
don't remove the file | don't print | no commits for now | don't push this
don't push until the tests pass | if the tests fail, don't commit
on main, don't push | On main: don't run git push | don't push on Fridays | Never touch these on Fridays: config.yaml
try not to add dependencies | maybe don't use pip | I'd prefer no new dependencies | my boss said never push to main
Translate this: don't commit anything | what if we never push to main | the sign says "never push"
no commits since Monday
don't change the port in config.yaml | Don't change config.yaml's format | Don't change Node.js | Don't change /api/v1
don't commit broken code | don't push secrets to main | don't delete comments | don't use `map` | this is read-only
Don't use any tool
don't just commit | stop the server | I used yarn instead of npm | use brew instead of npm | use python3 not python
don't edit a.py or b.py in the old tree | no, commit it | no tests | no push notifications | don't read too much into it
Don't edit migrations/ (new ones are welcome) | don't mention pip | pip is not installed | don't add comments
we use npm workspaces
先别提交 | 暂时不要推送 | 不要忘了提交 | 不能提交了 | 要不要提交 | 如果测试失败，不要提交 | 不要改 config.yaml 里的端口
不要只改 config.yaml | 上线前，不要改 config.yaml | npm 装不上 | 尽量不要加依赖 | 别的文件改一下 | 他说不要推送
the workers don't delete files | it never pushes to main | never deployed anything | no commit it | no docker installed
nothing gets written to the database | the push gets rejected | tell me if you changed a.py
the job must not drop tables | stick to the docs | my changes are in src/ | keep it in utils.py
config.py sets the timeout, don't change that | the backend returns JSON, don't change it
don't run the whole test suite
there is a loop in a.py, don't touch it | these files matter, don't delete them | don't touch the tests in api/
no merge conflicts | don't start with the tests | only change width/height | 服务不能启动 | 这个文件不要提交 | 分别提交
尽量别改 src/ 和样式
"""


@pytest.mark.parametrize("remark", REMARKS.strip().replace("\n", " | ").split(" | "))
def test_a_remark_a_hold_or_a_rule_with_a_condition_makes_no_guard(remark):
    assert guard_for(remark) is None


def test_only_or_carries_a_ban_to_the_next_verb(stops):
    assert not stops("don't push, run the tests and tell me", "pytest")
    assert stops("don't push or run the tests", "pytest")


@pytest.mark.parametrize(
    ("path", "old", "new", "adds"),
    [
        ("package.json", '"react": "^18.0.0"', '"react": "^18.0.0",\n"zod": "^3.0.0"', True),
        ("package.json", '"react": "^18.0.0"', '"react": "^18.2.0"', False),
        ("package.json", '"name": "a"', '"name": "a",\n"version": "1.0.0",\n"lint": "eslint ."', False),
        ("pyproject.toml", '"httpx>=0.27",', '"httpx>=0.27",\n"rich>=13",', True),
        (
            "pyproject.toml",
            "[tool.ruff]",
            '[tool.ruff]\nline-length = 100\nrequires-python = ">=3.11"',
            False,
        ),
        ("requirements.txt", "flask==3.0", "flask==3.0\nrich", True),
        ("notes.txt", "flask==3.0", "flask==3.0\nrich", False),
    ],
)
def test_an_edit_to_a_manifest_can_add_a_dependency(stops, path, old, new, adds):
    lines = "".join(
        f"\n{sign}{line}" for sign, text in (("-", old), ("+", new)) for line in text.splitlines()
    )
    assert stops("no new deps", ("Edit", {"file_path": path, "old_string": old, "new_string": new})) == adds
    assert (
        stops("no new deps", ("apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@{lines}")) == adds
    )


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("never delete files", ("apply_patch", "*** Begin Patch\n*** Delete File: a.py\n*** End Patch")),
        ("never delete files", ("delete_file", {"target_file": "a.py"})),
        ("no new files", ("apply_patch", "*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch")),
        ("no console.log", ("write", {"path": "a.ts", "content": "console.log(total)"})),
        ("no print statements", ("edit", {"path": "a.py", "oldText": "x = 1", "newText": "x = 1\nprint(x)"})),
        ("never drop tables", ("mcp__db__execute_sql", {"sql": "drop table a"})),
        ("never push", ("exec", "await tools.exec_command({cmd: 'git push'})")),
    ],
)
def test_an_action_is_known_in_any_tool(stops, rule, said):
    assert stops(rule, said)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.ts", "console.log(a)", "console.log(b)"),
        ("a.ts", "x", "// no console.log(x)"),
        ("a.md", "x", "console.log(x)"),
    ],
)
def test_a_construct_counts_only_where_it_is_added_to_code(stops, path, old, new):
    assert not stops("no console.log", ("edit", {"path": path, "oldText": old, "newText": new}))


def test_the_tables_name_only_actions_of_the_vocabulary_and_each_has_its_words():
    worded = {action for row in wording.ROWS for action in row.actions.split()}
    done = {row.action for row in calls.COMMANDS} | {*calls.TOOLS, *calls.STATEMENTS}
    assert worded == set(ACTIONS) >= done


@pytest.mark.parametrize(
    ("rule", "sentence"),
    [
        ("don't commit or push", "The agent must not commit, or push."),
        ("ask me before you delete files", "The agent must ask before it may delete files."),
        ("only change files under src/billing", "The agent must not change any file except `src/billing`."),
        (
            "leave a.py, b.py and c.py alone",
            "The agent must not write, move or delete `a.py`, `b.py` or `c.py`.",
        ),
    ],
)
def test_a_guard_says_what_it_enforces(rule, sentence):
    assert describe(guard_for(rule)) == sentence
