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
why-retired = O responsável, { $agent }, foi desativado.
why-other-team = O responsável, { $agent }, não é da equipe que vê o quadro { $board }.
why-incapable = O responsável, { $agent }, não tem a capacidade “{ $capability }”.
why-paused = O responsável, { $agent }, está pausado.
why-no-lane = Não há executor rodando para { $agent }, que não pede trabalho há algum tempo.
why-no-lane-for-checks = Tem verificações, que só um executor pode fazer, e não há executor rodando para { $agent }.
why-retry = A última execução falhou. A próxima começa em { $at }.
why-low-disk = Há pouco espaço em disco, então nenhum trabalho novo começa.
why-stopping = O processo da última execução ainda está sendo encerrado.
why-fleet-full = As { $slots } vagas estão ocupadas por { $holders } (kanban.max_in_progress). Vai primeiro a maior prioridade, depois o mais antigo.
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

## Lengths of time

moments = agora mesmo
minutes = { $count } min
hours = { $count ->
        [one] 1 hora
       *[other] { $count } horas
    }
days = { $count } dias

## Asks and alerts

heading-waiting = 📋 ESPERANDO POR VOCÊ{ $count ->
        [one] {""}
       *[other] {" "}· { $count } pedidos
    }
heading-stuck = 🛑 PARADO · PRECISA DE VOCÊ
heading-settled = ☑️ NADA MAIS A RESPONDER
heading-escalated = 📣 ESCALADO · cópia para sua informação
holds-up = { $count ->
        [one] trava 1 cartão
       *[other] trava { $count } cartões
    }
label-why = Por quê:
label-subject = O que você está aprovando:
label-next = Depois:
label-reply = Como responder:
a-card = outro cartão
your-answer = sua resposta
footer-single = ↩️ Responda a esta mensagem.
footer-list = ↩️ Responda começando pelo número: “{ $example }”
button-approve = ✅ Aprovar
button-reject = ✖️ Rejeitar
item-answered = { $need }
    ✅ Respondido por { $person }: { $answer }
item-withdrawn = { $need }
    ➖ Não é mais necessário.
copy-waits-on = Só { $person } pode responder:
alerts-more = …e mais { $count } como estes: { $titles }
    → andon diagnostics
alert-unread = “{ $title }” terminou antes de o agente ler isto: { $comment }
file-unsent = Não foi possível enviar o arquivo { $name }. Para baixá-lo: andon attach-get { $id }

## Subscriptions

news-event = { $kind ->
        [completed] ✅ Concluído
        [blocked] ⏸ Bloqueado
        [gave_up] 🛑 Parado após falhas
        [timed_out] ⌛ Tempo esgotado
       *[crashed] 💥 Falhou
    }: { $title }
news-earlier = Ficaram de fora { $count } eventos anteriores.

## What an answer did

answer-applied = ✅ Respondido: { $answer }
answer-noted = 💬 Guardado como comentário. O cartão continua esperando.
answer-snoozed = 💤 Adiado até { $until }.
answer-snooze-when = diga até quando, como em “adiar 2h” ou “adiar amanhã 9:00”
answer-unclear = isso não responde à pergunta
answer-in-words = Escreva a resposta em uma palavra ou mais.
answer-no-option = isso não escolhe nenhuma das opções
answer-one-letter = Envie uma letra:
receipt-behind = { $count ->
        [one] Havia 1 cartão esperando por este.
       *[other] Havia { $count } cartões esperando por este.
    }
receipt-which = Qual deles? Responda de novo começando pelo número, de 1 a { $count }, como em “1 — feito”.
receipt-stale = Essa pergunta já foi respondida, retirada ou substituída. Nada foi alterado.
receipt-expired = Essa mensagem é antiga demais, então nada foi alterado. Responda ao painel fixado.
receipt-unmatched = Essa mensagem não tem nenhuma pergunta sua que eu conheça, então nada foi alterado. Responda a um pedido ou ao painel fixado.
receipt-shifted = A lista tinha acabado de mudar, e esse número pode ser duas coisas. Nada foi alterado; veja de novo e responda daqui a meio minuto.
receipt-refused = Nada foi alterado: { $cause }.
receipt-filed = 📥 Registrado na triagem: { $title }
receipt-paired = Esta conversa agora é de { $person }. As perguntas dos seus agentes vão chegar aqui.
receipt-help = Para responder a um pedido, responda à mensagem dele ou toque em um botão. Responder “adiar 2h” deixa para depois.
    Envie /new e um texto para registrar um cartão, ou /status para ver o que está esperando.

## Why a move or an answer is refused

refusal-no-ask = { $id } está em { $status } e não tem pergunta em aberto
refusal-no-ask-hint = `andon explain { $id }` diz do que ele precisa.
refusal-stale = você respondeu à revisão { $seen }, mas { $id } já pergunta a revisão { $now }
refusal-stale-hint = Leia primeiro a nova pergunta: andon explain { $id }
refusal-running = um cartão só entra em execução quando um agente o reserva
refusal-running-hint = Execute: andon claim --task { $id }
refusal-parents = { $id } ainda aguarda { $parents }
refusal-parents-hint = Uma pessoa pode dispensar essa espera: andon promote { $id } --force
refusal-gate = { $id } é um portão e só avança por decisão de { $owner }
refusal-gate-hint = Use `andon approve { $id }`, `andon reject { $id } MOTIVO` ou `andon waive { $id } MOTIVO`.

## The panel

panel-title = 📌 Painel ao vivo
panel-counts = Precisam de você: { $you } · Travados: { $held } · Em andamento: { $working } · Incidentes: { $incidents }
panel-moved = 📌 Há um painel mais novo abaixo.
panel-clear = Nada esperando por você.
panel-since = desde { $at }
panel-more = …e mais { $count } → andon diagnostics
panel-answered = Respondidos por você hoje: { $count }
panel-suspended = { $count ->
        [one] 1 projeto suspenso
       *[other] { $count } projetos suspensos
    }: { $boards }

## Incidents, and advice on the set-up

incident-host = O servidor interrompeu { $count } execuções em { $window }, sem culpa dos cartões. A última: { $error }
incident-person = Não é possível falar com { $person }: { $cause }. As mensagens ficam guardadas e serão reenviadas.
incident-subscription = A assinatura { $id } está inacessível: { $cause }. As mensagens ficam guardadas; veja andon notify-list.
incident-backup = O backup diário falhou. Há uma nova tentativa a cada dez minutos, e os anteriores ficam guardados: { $cause }
incident-rival = Outro programa está lendo este bot do Telegram, então o Andon parou de ler e não vê respostas nem toques. Responda com andon answer, dê ao Andon um bot próprio e reinicie-o.
incident-disk = O disco do banco de dados está quase cheio, então nenhum trabalho novo começa. Libere espaço, por exemplo com andon gc, antes que as gravações falhem.
incident-lane-disk = O disco da lane { $lane } está quase cheio, então ela não recebe trabalho novo. Libere espaço lá, por exemplo com andon gc.
incident-polling = Não é possível ler as respostas no Telegram: { $cause }. Até lá, responda com andon answer.
incident-settings = As configurações em { $host } não podem ser usadas, então as antigas continuam valendo: { $fault }
incident-damaged = Há um cartão danificado, e ninguém será lembrado dele: { $fault }
no-route = não tem canal; execute andon pair { $person }
plugin-settings-invalid = As configurações do plugin no config.yaml do Hermes não são válidas, então as anteriores continuam valendo: { $fault }
plugin-claim-held = O projeto não está ativo no Andon. Para continuar, execute: hermes andon board-status { $board } active

setup-unreachable = Ninguém será avisado quando um cartão esperar por { $person }: não há canal configurado. Defina TELEGRAM_BOT_TOKEN e execute andon pair { $person }.
setup-no-contact = Um pedido já esperou o bastante para ser escalado, mas não há a quem enviar a cópia. Indique alguém em waits.escalate_to, no andon.toml. Este aviso não se repete.

## Gates

why-gate = Um portão esperando a aprovação de { $owner }: { $title }
gate-reply = “aprovo”, ou “rejeito” e o motivo.
gate-reply-options = Uma letra, ou “rejeito” e o motivo.
gate-files = Arquivos: { $names }
gate-approved = ✅ Aprovado{ $detail }
gate-rejected = ↩️ Rejeitado. O trabalho volta com o seu motivo, e vamos perguntar de novo.
gate-closed = 🛑 Rejeitado. Não havia trabalho a devolver, então o portão foi arquivado e nada avança depois dele.

## Reviews

why-own-work = { $agent } trabalhou nele, então não pode revisá-lo.
why-same-provider = Precisa de um revisor de outro provedor, e não se sabe se { $agent } é um.
review-need = Revise este trabalho você mesmo.
review-nobody = Nenhum agente pode revisá-lo. O que diz quem o fez: { $summary }
review-rounds = Reprovou na revisão { $rounds } vezes. O último motivo: { $reason }
review-reply = “aprovo” para aceitá-lo como está, ou “rejeito” e o que precisa mudar.
review-sent-back = ↩️ Devolvido para alterações.
redo-need = Decida como este trabalho deve continuar.
redo-reply = O que o revisor deve fazer agora.

## Drafts, resources and routines

why-draft = Um rascunho, em que nada mexe até ser enviado.
why-resource-held = Precisa de “{ $resource }”, que está com { $holders }.
why-planners-busy = Já há { $slots } cartões em planejamento (kanban.auto_decompose_per_tick).
routine-skipped = A rotina “{ $name }” foi pulada { $count } vezes seguidas. { $reason }
routine-open = O cartão { $id } dela continua aberto.
routine-missed = O Andon não estava rodando.
routine-suspended = O quadro dela não está ativo.

## Budgets and quota

budget-need = Libere mais gastos ou arquive o cartão.
budget-why = { $kind ->
        [agent] O agente { $name }
        [board] O quadro { $name }
       *[card] Este trabalho
    } esgotou o orçamento de { $limit }{ $unit ->
        [runs] {" "}execuções
        [minutes] {" "}minutos
        [turns] {" "}turnos
        [tokens] {" "}tokens
       *[money] {""}
    }.
budget-reply = Envie “mais” para liberar o mesmo tanto de novo.
why-stopped-budget = Um orçamento de que ele depende acabou, e { $id } pede mais.
why-stopped-provider = { $provider } recusa as credenciais do agente, e { $id } pergunta sobre isso.
why-quota = { $provider } está sem cota. Um cartão tenta em { $at }, e depois seguem os outros.
credentials-need = Corrija as credenciais de { $agent }.
credentials-why = O provedor as recusou: { $error }
credentials-reply = Envie “feito” quando funcionarem.
incident-quota = { $provider } está sem cota, então os agentes dele estão pausados, sem custo para os cartões. A próxima tentativa é em { $at }. Ele disse: { $evidence }
incident-quota-idle = Retomado: nenhum cartão espera por ele.
incident-quota-over = Retomado: a execução { $run } passou.

## Quadros espelhados do Hermes

why-block-loop = O Hermes tomou a segunda pergunta por um ciclo e pôs o cartão em triagem. Uma resposta volta a deixá-lo pronto.
why-guard = A proteção { $guard } do Hermes impede o início. Passe o cartão a outro perfil, ou desbloqueie-o depois de corrigir a causa.
why-timed-guard = A proteção { $guard } do Hermes impede o início. O Andon não pode retirá-la; termina em { $at }.
why-no-profile = O responsável, { $agent }, não é um perfil do Hermes, por isso o Hermes nunca o inicia.
why-no-dispatcher = Nenhum gateway do Hermes está despachando cartões, por isso nada o inicia.
why-dead-claim = A reserva no Hermes expirou em { $at }, e nada a renovou nem terminou.
why-hermes-queue = Espera que o Hermes o inicie como { $agent }.
why-pending = Pendente ({ $deed ->
        [comment] comentário
        [answer] resposta
        [unblock] desbloqueio
        [release] reatribuição
       *[undo] nova tentativa
    }): ainda não chegou ao Hermes.
why-pending-failed = Pendente ({ $deed ->
        [comment] comentário
        [answer] resposta
        [unblock] desbloqueio
        [release] reatribuição
       *[undo] nova tentativa
    }): não chegou ao Hermes, e haverá nova tentativa. { $error }
why-leaving = Uma importação começou a trazer este quadro do Hermes, e não terminou.
mirror-undone = A parada foi desfeita, pois a falha foi da máquina e não do trabalho ({ $count } de { $most }).
mirror-stale = ⚠️ Sua ação ({ $deed ->
        [comment] comentário
        [answer] resposta
        [unblock] desbloqueio
        [release] reatribuição
       *[undo] nova tentativa
    }) em “{ $title }” não foi aplicada: o cartão já tinha mudado no Hermes.
mirror-guard-stays = ⚠️ Isso chegou ao Hermes, mas a proteção { $guard } ainda retém “{ $title }”. → andon explain { $id }
incident-mirror = O Hermes em { $root } não está sendo vigiado por inteiro: { $fault }
incident-write-back = O que se faz aqui aos cartões de { $board } não chega ao Hermes. Fica guardado, e haverá nova tentativa. A causa: { $error }
incident-undos-spent = A máquina continua falhando em “{ $title }”. A parada foi desfeita { $count } vezes, e agora fica: { $error } → andon unblock { $id }
