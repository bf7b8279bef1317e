## Why a card is not running

why-ask = Aguarda a resposta de { $owner }: { $need }
why-runs-spent = Já usou todas as suas { $runs } execuções.
why-breaker = Parou depois de falhas repetidas. { $reason }
why-hold = Em espera ({ $kind }). { $reason }
why-unreleased = Chegou sem os vínculos, então não se sabe o que ele aguarda. Vincule-o ou deixe-o começar.
why-triage = Em triagem até { $owner } aceitá-lo como trabalho.
why-review = Em revisão até { $owner } concluí-lo ou devolvê-lo.
why-scheduled = Agendado para { $at }. { $note }
why-parked = Deixado de lado sem data, até { $owner } retomá-lo. { $note }
why-parent = Aguarda { $id } “{ $title }”.
why-behind = Aguarda { $id } “{ $title }”. { $reason }
why-running = { $agent } está trabalhando nele.
why-cancelled-parent = Precisa de { $id } “{ $title }”, que foi arquivado sem terminar. Siga sem ele, vincule um substituto ou arquive este cartão também.
why-unassigned = Não tem responsável, e nenhum executor o inicia por conta própria.
why-unfit = O responsável não pode assumi-lo: { $agent } { $lack }.
why-paused = O responsável, { $agent }, está pausado.
why-no-lane = Não há executor rodando para { $agent }, que não pede trabalho há algum tempo.
why-retry = A última execução falhou. A próxima começa em { $at }.
why-stopping = O processo da última execução ainda está sendo encerrado.
why-fleet-full = As { $slots } vagas estão ocupadas (kanban.max_in_progress). Vai primeiro a maior prioridade, depois o mais antigo.
why-agent-full = { $agent } está no limite de { $slots } por vez. Vai primeiro a maior prioridade, depois o mais antigo.
why-workdir-held = A pasta dele está sendo usada por { $id }.
why-queued = Pronto para { $agent } assumir.
why-lease-expired = A reserva expirou em { $at }.
why-suspended = O quadro { $board } está { $status ->
        [done] concluído
       *[suspended] suspenso
    }, então não inicia execuções.
why-board-archived = O quadro { $board } está arquivado, então não inicia execuções.
why-no-coordinator = Não há coordenador rodando, então ninguém cuida dos prazos.

## The ask that the board opens when a card has used its runs

runs-spent-need = Libere mais execuções ou arquive o cartão.
runs-spent-why = Usou todas as suas { $runs } execuções sem terminar.
runs-spent-reply = Envie “mais” para liberar outras { $more }.
