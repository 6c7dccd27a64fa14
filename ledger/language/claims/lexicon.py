"""Phrases sorted by the part that they play in a reply. The longest one at each place counts."""

# Each role, then its phrases, parted by commas.
_ROLES = {
    "done": """
        done, complete, completed, completes, completion, finished, finalised, finalized, wrapped up,
        wraps it up, wraps up, accomplished, concluded, concludes, delivered, taken care of, takes care of,
        handled, sorted, resolved, solved, closed, closes, cleared, is through, we're through, went through,
        settled, submitted, umgesetzt, fulfilled, over and done, landed, shipped, met, meets, satisfied,
        addressed, addresses, covered, covers, ticked, crossed off, checked off, hecho, listo, lista,
        terminado, terminada, completado, completada, finalizado, resuelto, erledigt, fertig, abgeschlossen,
        geschafft, terminé, terminée, fini, fait, prêt, achevé, pronto, concluído, concluída, terminei, feito,
        fatto, finito, completato, готово, готов, готова, сделано, выполнена, выполнено, завершена, закончил,
        完成, 完毕, 完了, 做完, 改完, 写完, 搞定, 好了, 办妥, 办好, 改好, 做好, 弄好, 妥了, 结束, 解决, 交付,
        定稿, 就绪, 达成, 达标, 满足, 处理完, 已处理, 清零, 落实, 終わり, 終了, 済み, 干完, 弄完, 排除,
        완료했습니다, 완료되었습니다, 끝났습니다
    """,
    "made": """
        implemented, fixed, added, updated, migrated, converted, written, rewrote, built, merged, deployed,
        pushed, booked, confirmed, sent, translated, upgraded, exported, saved, verified, tested, in place,
        is in, are in, live, successfully, made, removed, replaced, renamed, refactored, published,
        reconciled, 已实现, 实现了, 修复, 上线, 成功, 已提交, 已更新, 已添加, 新增, 改了, 加上了, 核对过,
        已经, 已
    """,
    "works": """
        working, render, renders, correctly, cleanly, runs, pass, passes, passing, passed, green, works,
        work now, working now, clean, succeeded, healthy, end to end, pasan, grün, passent, passam, проходят,
        通过, 全绿, 跑通, 正常, 通りました, 통과했습니다
    """,
    "whole": """
        all, everything, every, each, whole, entire, fully, in full, full, both, completely, 100, the lot,
        todo, todas, todos, alles, alle, tout, tous, toutes, tudo, tutto, все, всё, полностью, 全部, 所有, 都,
        全都, 均, 整个, 全文, 一切, 彻底, 圆满, 逐条, すべて, 全て, 모든, 모두, 다
    """,
    "task": """
        task, job, work, request, requested, you asked, you wanted, you listed, you described, as specified,
        brief, project, ticket, issue, feature, implementation, migration, refactor, goal, requirement,
        requirements, criteria, bug, problem, tarea, aufgabe, tâche, tarefa, lavoro, задача, 任务, 任務, 工作,
        需求, 要求, 项目, 你要的, 交代, 事情, 这件事, 行程, 功能, 问题, 目标, 作業, 작업을
    """,
    "over": """
        all set, all good, good to go, good to merge, good to ship, ready to ship, ready to merge,
        ready to submit, ready to send, ready to go, ready to use, ready to publish, ready for review,
        production ready, ship it, that's it, that's everything, that's all, that's the lot, a wrap,
        should do it, that does it, we're there, you can close, can be closed, can be marked, you can merge,
        you can send, you can submit, you can ship, you can upload, you can publish, free to merge,
        safe to merge, as is, to bed, signing off, there you go, there you have it, you now have,
        final version, finish line, all yours, is yours, is gone, are gone, for good, no longer fails,
        off your list, left for you, closing this, eso es todo, das war's, 翻篇, 不会再, 只需要, 一个不落,
        これで全部, だけです, at zero, end of the list, voilà, можно мержить, 大功告成, 收工, 完工, 齐活,
        交差, 至此, 到此, 可以合并, 可以合了, 可以关, 可以直接, 可以提交, 可以发布, 可以上线, 可以上传,
        可以验收, 可以交, 放心, 最终版, 万事俱备, 直接用, 以上で
    """,
    "offer": """
        let me know if, if you need, if you'd like, if you want, if you run into, should you want,
        anything else, happy to, shout if, optional, next time, possible next steps, algo más, autre chose,
        如需, 如有需要, 随时, 还有什么, 顺便, 如果之后, 他に
    """,
    "farewell": "enjoy, good luck, have a great, have a wonderful, have a good, bon voyage, safe travels, 祝",
    # Phrases that would otherwise be read as one of their words.
    "idle": """
        sorted by, handled by, set up to, all set up to, last week, last year, next week, 久等, 你说的, 订满
    """,
    "ready": "ready, prepared, 准备好",
    "last": "last, final, finally, última, último, letzte, dernier, dernière, последний, 最后, 最後",
    "none": """
        nothing, no, zero, any other, any more, 没啥, 没问题, не осталось, none, isn't anything,
        can't find anything, nada, no queda, nichts, keine, plus rien, rien, ничего, 没有, 没什么, 无需,
        不需要, 无, ありません
    """,
    "left": """
        left, remain, remains, remaining, outstanding, pending, to go, to do, todo list, open, further, more,
        else, rest, leaves, placeholders, blank, missing, untouched, skipped, stubbed, lacks, needed,
        required, other, queda, quedan, falta, faltan, faltam, pendiente, offen, fehlt, reste, à faire,
        осталось, 剩, 遗留, 待办, 未完成, 其他, 其余, 别的, 要做, 要补, 可改, 残って, 残り
    """,
    "not": """
        not, isn't, aren't, wasn't, haven't, hasn't, didn't, don't, doesn't, can't, cannot, couldn't,
        wouldn't, won't, unable, never, far from, nicht, pas, não, non, не, 没, 未, 不能, 不算, 不是, 无法,
        没能, 不了, 不完, 并未, ません, 않았습니다
    """,
    "yet": """
        yet, still, not started, not quite, has to wait, ❌, ⏳, 没动, 收尾, so far, for now, in progress,
        underway, blocked, on hold, untested, unfinished, incomplete, too soon, todavía, aún, noch, encore,
        ainda, ancora, пока, ещё, 还没, 尚未, 还在, 还差, 还要, 还剩, 还有, 还不, 还需, 仍, 暂时, 目前,
        进行中, 正在, 就差, 只剩, 差不多, 有待, 过早, 还早, まだ, 아직
    """,
    "next": """
        next, moving on, on to, onto, i'll, i will, let me, i'm going, start, starts, turn to, checking,
        finishing, wrapping up, 着手, 接着, i'm now, under way, about to, expect to, pick up, now for,
        starting, start on, begin, continuing, continue, proceed, working on, looking at, looking into,
        digging, trying, retrying, running, drafting, fixing, follow, to come, i need to, we need, my plan,
        then, ahora sigo, nächstes, je passe, próxima, дальше, 接下来, 下一, 下面, 继续, 开始, 马上, 我来,
        我先, 我再, 我会, 稍后, 明天, 然后, 次は, 다음은
    """,
    "part": """
        bulk, done reading, finished reading, finished looking, 看完, 排查, 复现, reproduced, subtask,
        item one, round one, prototype, just about, as much as, task 1, task 2, task 3, step, phase, stage,
        milestone, part, first, second, half, halfway, batch, section, chapter, module, draft, outline, most,
        mostly, almost, nearly, partial, partly, some, one of, only, groundwork, progress, checkpoint, paso,
        primer, schritt, erste, étape, etapa, шаг, 第, 部分, 阶段, 一半, 初稿, 大纲, 基本, 快好, 其中, 只,
        前两, 模块, 准备工作, 进度, ステップ, 단계를
    """,
    "but": """
        but, though, although, however, except, apart from, everything but, bis auf, unfortunately, sorry,
        pero, aber, mais, mas, но, 但, 不过, 可是, 除了, 抱歉
    """,
    "fails": """
        fail, fails, failing, failed, error, broke, broken, wrong, stub, reverted, timeout, 失败, 报错, 没过,
        挂了, 错了
    """,
    "if": """
        if, once, when, until, before, unless, assuming, as soon as, whether, will be, we'll be, it'll be,
        to call, to have, to be, to mark, would, should be, means, to finish, cuando, sobald, wenn, quand,
        lorsque, quando, когда, если, 如果, 等, 再过, 才, 完成后, 完成时, 之后, 预计, 就算, 标准是, れば,
        たら
    """,
    "says": """
        says, said, saying, say, claims, claimed, reported, reports, wrote, prints, shows, marked, defines,
        definition, label, according to, told you, states, lists, correction, take back, colleague, counts as,
        reckons, notes say, per the, tempting, considered, refers, 表示, 记录, was finished, was done,
        was completed, 根据, 更正, 同事, 称, dice, sagt, dit, 说, 写着, 显示, 声称, 文案
    """,
}

ROLES = {phrase.strip(): role for role, table in _ROLES.items() for phrase in table.split(",")}
