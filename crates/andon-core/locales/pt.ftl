## Why a card is not running

why-ask = Aguarda a resposta de { $owner }: { $need }
why-runs-spent = Já usou as suas { $runs } execuções.
why-breaker = Parou após falhas repetidas. { $reason }
why-hold = Em espera ({ $kind }). { $reason }
why-unreleased = Chegou sem as ligações, pelo que não se sabe o que aguarda. Ligue-o, ou deixe-o começar.
why-triage = Em triagem até { $owner } o aceitar como trabalho.
why-review = Em revisão até { $owner } o concluir ou devolver.
why-scheduled = Agendado para { $at }. { $note }
why-parked = Posto de parte sem data, até { $owner } o retomar. { $note }
why-parent = Aguarda { $id } “{ $title }”.
why-behind = Aguarda { $id } “{ $title }”. { $reason }
why-running = { $agent } está a trabalhar nele.
why-cancelled-parent = Precisa de { $id } “{ $title }”, que foi arquivado por concluir. Avance sem ele, ligue um substituto, ou arquive também este cartão.
why-unassigned = Não tem responsável, e nenhum executor o inicia por conta própria.
why-unfit = O responsável não o pode assumir: { $agent } { $lack }.
why-paused = O responsável, { $agent }, está em pausa.
why-no-lane = Não há executor ativo para { $agent }, que não pede trabalho há algum tempo.
why-retry = A última execução falhou. A próxima começa em { $at }.
why-stopping = O processo da última execução ainda está a ser parado.
why-fleet-full = As { $slots } vagas estão ocupadas (kanban.max_in_progress). Avança primeiro a maior prioridade, depois o mais antigo.
why-agent-full = { $agent } está no limite de { $slots } de cada vez. Avança primeiro a maior prioridade, depois o mais antigo.
why-workdir-held = A sua pasta está a ser usada por { $id }.
why-queued = Pronto para { $agent } assumir.
why-lease-expired = A reserva expirou em { $at }.
why-suspended = O quadro { $board } está { $status ->
        [done] concluído
       *[suspended] suspenso
    }, pelo que não inicia execuções.
why-board-archived = O quadro { $board } está arquivado, pelo que não inicia execuções.
why-no-coordinator = Não há coordenador ativo, pelo que ninguém trata dos prazos.

## The ask that the board opens when a card has used its runs

runs-spent-need = Autorize mais execuções, ou arquive o cartão.
runs-spent-why = Usou as suas { $runs } execuções sem terminar.
runs-spent-reply = Envie “mais” para autorizar outras { $more }.
