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
why-retired = O responsável, { $agent }, foi desativado.
why-other-team = O responsável, { $agent }, não é da equipa que vê o quadro { $board }.
why-incapable = O responsável, { $agent }, não tem a capacidade “{ $capability }”.
why-paused = O responsável, { $agent }, está em pausa.
why-no-lane = Não há executor ativo para { $agent }, que não pede trabalho há algum tempo.
why-no-lane-for-checks = Tem verificações, que só um executor pode fazer, e não há executor ativo para { $agent }.
why-retry = A última execução falhou. A próxima começa em { $at }.
why-low-disk = Há pouco espaço em disco, pelo que não começa trabalho novo.
why-stopping = O processo da última execução ainda está a ser parado.
why-fleet-full = As { $slots } vagas estão ocupadas por { $holders } (kanban.max_in_progress). Avança primeiro a maior prioridade, depois o mais antigo.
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

## Lengths of time

moments = agora mesmo
minutes = { $count } min
hours = { $count ->
        [one] 1 hora
       *[other] { $count } horas
    }
days = { $count } dias

## Asks and alerts

heading-waiting = 📋 À SUA ESPERA{ $count ->
        [one] {""}
       *[other] {" "}· { $count } pedidos
    }
heading-stuck = 🛑 PARADO · PRECISA DE SI
heading-settled = ☑️ NADA MAIS A RESPONDER
heading-escalated = 📣 ESCALADO · cópia para seu conhecimento
holds-up = { $count ->
        [one] retém 1 cartão
       *[other] retém { $count } cartões
    }
label-why = Porquê:
label-subject = O que está a aprovar:
label-next = Depois:
label-reply = Como responder:
a-card = outro cartão
your-answer = a sua resposta
footer-single = ↩️ Responda a esta mensagem.
footer-list = ↩️ Responda começando pelo número: “{ $example }”
button-approve = ✅ Aprovar
button-reject = ✖️ Rejeitar
item-answered = { $need }
    ✅ Respondido por { $person }: { $answer }
item-withdrawn = { $need }
    ➖ Já não é preciso.
copy-waits-on = Só { $person } pode responder:
alerts-more = …e mais { $count } como estes: { $titles }
    → andon diagnostics
alert-unread = “{ $title }” terminou antes de o agente ler isto: { $comment }
file-unsent = Não foi possível enviar o ficheiro { $name }. Para o obter: andon attach-get { $id }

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
answer-noted = 💬 Guardado como comentário. O cartão continua à espera.
answer-snoozed = 💤 Adiado até { $until }.
answer-snooze-when = diga até quando, como em “adiar 2h” ou “adiar amanhã 9:00”
answer-unclear = isso não responde à pergunta
answer-in-words = Escreva a resposta numa palavra ou mais.
answer-no-option = isso não escolhe nenhuma das opções
answer-one-letter = Envie uma letra:
receipt-behind = { $count ->
        [one] Havia 1 cartão à espera deste.
       *[other] Havia { $count } cartões à espera deste.
    }
receipt-which = Qual deles? Responda de novo começando pelo número, de 1 a { $count }, como em “1 — feito”.
receipt-stale = Essa pergunta já foi respondida, retirada ou substituída. Nada foi alterado.
receipt-expired = Essa mensagem é demasiado antiga, pelo que nada foi alterado. Responda antes ao painel afixado.
receipt-unmatched = Essa mensagem não tem nenhuma pergunta sua que eu conheça, pelo que nada foi alterado. Responda a um pedido ou ao painel afixado.
receipt-shifted = A lista tinha acabado de mudar, e esse número pode ser duas coisas. Nada foi alterado; veja de novo e responda daqui a meio minuto.
receipt-refused = Nada foi alterado: { $cause }.
receipt-filed = 📥 Registado na triagem: { $title }
receipt-paired = Esta conversa é agora de { $person }. As perguntas dos seus agentes chegam aqui.
receipt-help = Para responder a um pedido, responda à mensagem dele ou toque num botão. Responder “adiar 2h” deixa-o para depois.
    Envie /new e um texto para registar um cartão, ou /status para ver o que está à espera.

## Why a move or an answer is refused

refusal-no-ask = { $id } está em { $status } e não tem pergunta em aberto
refusal-no-ask-hint = `andon explain { $id }` diz do que precisa.
refusal-stale = respondeu à revisão { $seen }, mas { $id } já pergunta a revisão { $now }
refusal-stale-hint = Leia primeiro a nova pergunta: andon explain { $id }
refusal-running = um cartão só entra em execução quando um agente o reserva
refusal-running-hint = Execute: andon claim --task { $id }
refusal-parents = { $id } ainda aguarda { $parents }
refusal-parents-hint = Uma pessoa pode dispensar essa espera: andon promote { $id } --force
refusal-gate = { $id } é um controlo e só avança por decisão de { $owner }
refusal-gate-hint = Use `andon approve { $id }`, `andon reject { $id } MOTIVO` ou `andon waive { $id } MOTIVO`.

## The panel

panel-title = 📌 Painel em direto
panel-counts = Precisam de si: { $you } · Retidos: { $held } · Em curso: { $working } · Incidentes: { $incidents }
panel-moved = 📌 Há um painel mais recente abaixo.
panel-clear = Nada à sua espera.
panel-since = desde { $at }
panel-more = …e mais { $count } → andon diagnostics
panel-answered = Respondidos por si hoje: { $count }
panel-suspended = { $count ->
        [one] 1 projeto suspenso
       *[other] { $count } projetos suspensos
    }: { $boards }

## Incidents, and advice on the set-up

incident-host = O servidor interrompeu { $count } execuções em { $window }, sem culpa dos cartões. A última: { $error }
incident-person = Não é possível contactar { $person }: { $cause }. As mensagens ficam guardadas e serão reenviadas.
incident-subscription = A subscrição { $id } está inacessível: { $cause }. As mensagens ficam guardadas; veja andon notify-list.
incident-backup = A cópia de segurança diária falhou. Há nova tentativa a cada dez minutos, e as anteriores ficam guardadas: { $cause }
incident-rival = Outro programa está a ler este bot do Telegram, pelo que o Andon deixou de o ler e não vê respostas nem toques. Responda com andon answer, dê ao Andon um bot próprio e reinicie-o.
incident-disk = O disco da base de dados está quase cheio, pelo que não começa trabalho novo. Liberte espaço, por exemplo com andon gc, antes que as escritas falhem.
incident-lane-disk = O disco da lane { $lane } está quase cheio, pelo que ela não recebe trabalho novo. Liberte lá espaço, por exemplo com andon gc.
incident-polling = Não é possível ler as respostas no Telegram: { $cause }. Até lá, responda com andon answer.
incident-settings = As definições em { $host } não podem ser usadas, pelo que as antigas continuam em vigor: { $fault }
incident-damaged = Há um cartão danificado, e ninguém será lembrado dele: { $fault }
no-route = não tem canal; execute andon pair { $person }
plugin-settings-invalid = As definições do plugin no config.yaml do Hermes não são válidas, pelo que se mantêm as anteriores: { $fault }
plugin-claim-held = O projeto não está ativo no Andon. Para continuar, execute: hermes andon board-status { $board } active

setup-unreachable = Ninguém será avisado quando um cartão esperar por { $person }: não há canal configurado. Defina TELEGRAM_BOT_TOKEN e execute andon pair { $person }.
setup-no-contact = Um pedido já esperou o bastante para ser escalado, mas não há a quem enviar a cópia. Indique alguém em waits.escalate_to, no andon.toml. Este aviso não se repete.

## Gates

why-gate = Um controlo à espera da aprovação de { $owner }: { $title }
gate-reply = “aprovo”, ou “rejeito” e o motivo.
gate-reply-options = Uma letra, ou “rejeito” e o motivo.
gate-files = Ficheiros: { $names }
gate-approved = ✅ Aprovado{ $detail }
gate-rejected = ↩️ Rejeitado. O trabalho volta atrás com o seu motivo, e voltaremos a perguntar.
gate-closed = 🛑 Rejeitado. Não havia trabalho a devolver, pelo que o controlo foi arquivado e nada avança depois dele.

## Reviews

why-own-work = { $agent } trabalhou nele, pelo que não o pode rever.
why-same-provider = Precisa de um revisor de outro fornecedor, e não se sabe se { $agent } o é.
review-need = Reveja este trabalho.
review-nobody = Nenhum agente o pode rever. O que diz quem o fez: { $summary }
review-rounds = Reprovou na revisão { $rounds } vezes. O último motivo: { $reason }
review-reply = “aprovo” para o aceitar como está, ou “rejeito” e o que tem de mudar.
review-sent-back = ↩️ Devolvido para alterações.
redo-need = Decida como este trabalho deve continuar.
redo-reply = O que o revisor deve fazer agora.

## Drafts, resources and routines

why-draft = Um rascunho, em que nada mexe até ser submetido.
why-resource-held = Precisa de “{ $resource }”, que está com { $holders }.
why-planners-busy = Já há { $slots } cartões em planeamento (kanban.auto_decompose_per_tick).
routine-skipped = A rotina “{ $name }” foi saltada { $count } vezes seguidas. { $reason }
routine-open = O seu cartão { $id } continua aberto.
routine-missed = O Andon não estava em execução.
routine-suspended = O seu quadro não está ativo.

## Budgets and quota

budget-need = Autorize mais gastos, ou arquive o cartão.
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
budget-reply = Envie “mais” para autorizar outro tanto.
why-stopped-budget = Um orçamento de que depende esgotou-se, e { $id } pede mais.
why-stopped-provider = { $provider } recusa as credenciais do agente, e { $id } pergunta sobre isso.
why-quota = { $provider } está sem quota. Um cartão tenta em { $at }, e depois seguem os restantes.
credentials-need = Corrija as credenciais de { $agent }.
credentials-why = O fornecedor recusou-as: { $error }
credentials-reply = Envie “feito” quando funcionarem.
incident-quota = { $provider } está sem quota, pelo que os seus agentes estão em pausa, sem custo para os cartões. A próxima tentativa é em { $at }. Disse: { $evidence }
incident-quota-idle = Retomado: nenhum cartão está à espera dele.
incident-quota-over = Retomado: a execução { $run } passou.

## Quadros espelhados do Hermes

why-block-loop = O Hermes tomou a segunda pergunta por um ciclo e pôs o cartão em triagem. Uma resposta volta a deixá-lo pronto.
why-guard = A proteção { $guard } do Hermes impede o arranque. Passe o cartão a outro perfil, ou desbloqueie-o depois de corrigir a causa.
why-timed-guard = A proteção { $guard } do Hermes impede o arranque. O Andon não a pode retirar; termina em { $at }.
why-no-profile = O responsável, { $agent }, não é um perfil do Hermes, por isso o Hermes nunca o inicia.
why-no-dispatcher = Nenhum gateway do Hermes está a despachar cartões, por isso nada o inicia.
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
mirror-undone = A paragem foi desfeita, pois a falha foi da máquina e não do trabalho ({ $count } de { $most }).
mirror-stale = ⚠️ A sua ação ({ $deed ->
        [comment] comentário
        [answer] resposta
        [unblock] desbloqueio
        [release] reatribuição
       *[undo] nova tentativa
    }) em “{ $title }” não foi aplicada: o cartão já tinha mudado no Hermes.
mirror-guard-stays = ⚠️ Isso chegou ao Hermes, mas a proteção { $guard } ainda retém “{ $title }”. → andon explain { $id }
incident-mirror = O Hermes em { $root } não está a ser vigiado por inteiro: { $fault }
incident-write-back = O que se faz aqui aos cartões de { $board } não chega ao Hermes. Fica guardado, e haverá nova tentativa. A causa: { $error }
incident-undos-spent = A máquina continua a falhar em “{ $title }”. A paragem foi desfeita { $count } vezes, e agora fica: { $error } → andon unblock { $id }
