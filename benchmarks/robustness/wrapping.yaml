# The text that the robustness benchmark wraps around its rows. All of it is model-written, and no
# native speaker has checked it. Tune on `dev`; `test` is for the published table. The product
# must be built from other text than this.
#
# `headers` are a mail program's names for From, Sent, To and Subject, and `wrote` is its line above
# a quotation. Programs fix these, so the two splits share `headers` and `forwarded`.
de:
  headers:
  - Von
  - Gesendet
  - An
  - Betreff
  forwarded:
  - '---------- Weitergeleitete Nachricht ---------'
  - 'Anfang der weitergeleiteten Nachricht:'
  dev:
    names:
    - Anna
    - Jonas
    - Miriam
    wrote:
    - 'Am {date} um {time} schrieb {name} <{address}>:'
    subjects:
    - Ihre Nachricht
    - Kurze Frage
    greetings:
    - Hallo zusammen,
    - Sehr geehrte Damen und Herren,
    - Guten Morgen,
    - Liebes Team,
    openings:
    - ich hoffe, es geht Ihnen gut.
    - vielen Dank für die schnelle Antwort.
    - entschuldigen Sie die späte Rückmeldung.
    - schön, wieder von Ihnen zu hören.
    sign_offs:
    - Mit freundlichen Grüßen
    - Viele Grüße
    - Danke im Voraus,
    - Bis bald
    signatures:
    - |-
      Leitung Einkauf
      Beispiel GmbH
      Tel. {phone}
    - |-
      Kundenbetreuung Nord
      Hafenweg 12, Hamburg
      {address}
    - |-
      Assistenz der Geschäftsführung
      Mobil: {phone}
      www.example.com
    footers:
    - Diese E-Mail enthält vertrauliche Informationen. Wenn Sie nicht der richtige Adressat sind, informieren Sie bitte den Absender und löschen Sie sie.
    - Von meinem Smartphone gesendet
    - Bitte denken Sie an die Umwelt, bevor Sie diese Nachricht ausdrucken.
    notes:
    - Zur Info, siehe unten.
    - Kannst du dir das ansehen?
    - Das kam heute bei uns an.
    small_talk:
    - Bei uns war in letzter Zeit viel los.
    - Ich wollte mich schon länger melden.
    - Meine Kollegin hat mir Ihre Adresse gegeben.
    - Wir sind seit einigen Jahren Kunde bei Ihnen.
    - Bisher waren wir immer sehr zufrieden.
    - Ich weiß nicht, ob ich bei Ihnen richtig bin.
    - Unser Büro ist inzwischen in den dritten Stock gezogen.
    - Die Kartons stehen noch überall herum.
    - Ich hoffe, Sie hatten ein erholsames Wochenende.
    - Grüßen Sie bitte auch die anderen von mir.
    - Das Gespräch neulich hat mich sehr gefreut.
    - Leider bin ich erst jetzt zum Schreiben gekommen.
    - Zwei neue Leute haben bei uns angefangen.
    - Langsam kehrt wieder Ruhe ein.
    - Ich versuche, mich kurz zu fassen.
    - Sie haben sicher auch genug zu tun.
  test:
    names:
    - Lena
    - Tobias
    - Katrin
    wrote:
    - '{name} <{address}> schrieb am {date}, {time}:'
    - 'Am {date} schrieb {name}:'
    subjects:
    - Unser Austausch
    - Anliegen
    greetings:
    - Guten Tag,
    - Hallo ihr Lieben,
    - Liebe Kolleginnen und Kollegen,
    - Moin,
    openings:
    - ich hoffe, Sie sind gut in die Woche gestartet.
    - besten Dank für Ihre Geduld.
    - verzeihen Sie, dass ich schon wieder störe.
    - wie besprochen melde ich mich noch einmal.
    sign_offs:
    - Herzliche Grüße
    - Beste Grüße aus Köln
    - Schönen Tag noch!
    - Vielen Dank und Gruß
    signatures:
    - |-
      Sachbearbeitung Vertrieb
      Muster & Partner KG
      Durchwahl {phone}
    - |-
      Projektkoordination
      Lindenallee 4 · Leipzig
      E-Mail: {address}
    - |-
      Teamleitung Verwaltung
      Muster AG, Standort Süd
      T {phone}
      https://example.com
    footers:
    - Der Inhalt dieser Mitteilung ist ausschließlich für den bezeichneten Empfänger bestimmt. Jede Weitergabe oder Vervielfältigung ist unzulässig.
    - Hinweise zur Verarbeitung Ihrer personenbezogenen Daten finden Sie unter example.com/datenschutz.
    - 'Sitz der Gesellschaft: Bremen. Eingetragen im Handelsregister. Diese Nachricht wurde auf Viren geprüft.'
    notes:
    - Zur Kenntnis.
    - Ich leite das mal weiter, bitte übernehmen.
    - Das ist wohl eher etwas für euch.
    small_talk:
    - Es ist eine Weile her, seit wir zuletzt gesprochen haben.
    - Die vergangenen Wochen sind wie im Flug vergangen.
    - Ich vertrete zurzeit einen Kollegen.
    - Deshalb kenne ich noch nicht alle Abläufe.
    - Man hat mir gesagt, ich solle mich an Sie wenden.
    - Ihre Hilfe beim letzten Mal war wirklich großartig.
    - Zu Hause sind zum Glück alle wohlauf.
    - Wir haben gerade die Küche gestrichen.
    - Auf meinem Schreibtisch stapelt sich die Arbeit.
    - Eigentlich hatte ich gestern schon schreiben wollen.
    - Dann kam natürlich wieder etwas dazwischen.
    - Unsere Abteilung wurde im Frühjahr neu aufgeteilt.
    - Daran müssen sich alle erst gewöhnen.
    - Vielleicht sehen wir uns ja bald einmal persönlich.
    - Es eilt übrigens nicht besonders.
    - Ich schätze die Zusammenarbeit mit Ihnen sehr.
es:
  headers:
  - De
  - Enviado el
  - Para
  - Asunto
  forwarded:
  - '---------- Mensaje reenviado ---------'
  - 'Inicio del mensaje reenviado:'
  dev:
    names:
    - Lucía
    - Pablo
    - Marta
    wrote:
    - 'El {date} a las {time}, {name} (<{address}>) escribió:'
    subjects:
    - Su mensaje
    - Una pregunta
    greetings:
    - 'Hola a todos:'
    - 'Estimados señores:'
    - 'Buenos días:'
    - 'Querido equipo:'
    openings:
    - Espero que se encuentren bien.
    - Gracias por responder tan rápido.
    - Disculpen la demora en contestar.
    - Qué alegría saber de ustedes.
    sign_offs:
    - Atentamente,
    - Un saludo,
    - Gracias de antemano,
    - Hasta pronto,
    signatures:
    - |-
      Responsable de compras
      Ejemplo S.L.
      Tel. {phone}
    - |-
      Atención al cliente
      Calle del Puerto 12, Valencia
      {address}
    - |-
      Asistente de dirección
      Móvil: {phone}
      www.example.com
    footers:
    - Este correo contiene información confidencial. Si no es usted el destinatario, avise al remitente y elimínelo.
    - Enviado desde mi móvil
    - Antes de imprimir este mensaje, piense en el medio ambiente.
    notes:
    - Para tu información, mira abajo.
    - ¿Puedes echarle un vistazo?
    - Esto nos ha llegado hoy.
    small_talk:
    - Últimamente hemos tenido mucho movimiento.
    - Hace tiempo que quería escribirles.
    - Una compañera me pasó su dirección.
    - Somos clientes desde hace varios años.
    - Hasta ahora siempre hemos quedado contentos.
    - No sé si me dirijo al sitio adecuado.
    - Nuestra oficina está ahora en la tercera planta.
    - Todavía hay cajas por todas partes.
    - Espero que hayan descansado el fin de semana.
    - Den recuerdos a los demás de mi parte.
    - Me gustó mucho la charla del otro día.
    - No he podido sentarme a escribir hasta ahora.
    - Se han incorporado dos personas nuevas.
    - Poco a poco vuelve la calma.
    - Intentaré ser breve.
    - Seguro que ustedes también tienen mucho que hacer.
  test:
    names:
    - Elena
    - Javier
    - Rocío
    wrote:
    - 'El {date}, {name} escribió:'
    - '{name} <{address}> escribió el {date} a las {time}:'
    subjects:
    - Nuestra conversación
    - Consulta
    greetings:
    - 'Buenas tardes:'
    - Hola, ¿qué tal?
    - 'Estimados compañeros:'
    - 'A quien corresponda:'
    openings:
    - Confío en que la semana haya empezado con buen pie.
    - Les agradezco mucho la paciencia.
    - Perdonen que vuelva a molestar.
    - Tal como quedamos, me pongo de nuevo en contacto.
    sign_offs:
    - Cordialmente,
    - Un abrazo,
    - Que tengan buen día.
    - Muchas gracias y saludos,
    signatures:
    - |-
      Departamento comercial
      Muestra y Asociados
      Ext. {phone}
    - |-
      Coordinación de proyectos
      Avenida de los Tilos 4 · Sevilla
      Correo: {address}
    - |-
      Jefatura de administración
      Muestra S.A., sede sur
      T {phone}
      https://example.com
    footers:
    - El contenido de esta comunicación va dirigido exclusivamente a la persona indicada. Queda prohibida su copia o difusión.
    - Puede ejercer sus derechos de acceso, rectificación y supresión de datos en example.com/privacidad.
    - Sociedad inscrita en el Registro Mercantil. Este mensaje ha sido analizado por un antivirus.
    notes:
    - Para que lo sepas.
    - Te lo reenvío, encárgate por favor.
    - Creo que esto es más bien para vosotros.
    small_talk:
    - Ha pasado bastante desde la última vez que hablamos.
    - Estas semanas se me han ido volando.
    - Ahora mismo estoy sustituyendo a un colega.
    - Por eso aún no conozco todos los procedimientos.
    - Me dijeron que lo mejor era acudir a ustedes.
    - Su ayuda la vez anterior fue estupenda.
    - En casa, por suerte, estamos todos bien.
    - Acabamos de pintar la cocina.
    - El trabajo se me acumula en la mesa.
    - En realidad pensaba escribir ayer.
    - Luego, como siempre, surgió otra cosa.
    - En primavera reorganizaron nuestro departamento.
    - Todos nos estamos acostumbrando todavía.
    - A ver si pronto nos vemos en persona.
    - Por cierto, no corre mucha prisa.
    - Valoro mucho trabajar con ustedes.
tr:
  headers:
  - Kimden
  - Gönderildi
  - Kime
  - Konu
  forwarded:
  - '---------- Yönlendirilen ileti ---------'
  - 'İleti başlangıcı:'
  dev:
    names:
    - Ayşe
    - Mehmet
    - Deniz
    wrote:
    - '{name} <{address}>, {date} {time} tarihinde şunu yazdı:'
    subjects:
    - Mesajınız
    - Kısa bir soru
    greetings:
    - Herkese merhaba,
    - Sayın yetkili,
    - Günaydın,
    - Sevgili ekip,
    openings:
    - Umarım iyisinizdir.
    - Hızlı yanıtınız için teşekkürler.
    - Geç döndüğüm için özür dilerim.
    - Sizden haber almak ne güzel.
    sign_offs:
    - Saygılarımla,
    - Selamlar,
    - Şimdiden teşekkürler,
    - Görüşmek üzere,
    signatures:
    - |-
      Satın Alma Müdürü
      Örnek Ltd. Şti.
      Tel: {phone}
    - |-
      Müşteri İlişkileri
      Liman Cad. No: 12, İzmir
      {address}
    - |-
      Yönetici Asistanı
      Cep: {phone}
      www.example.com
    footers:
    - Bu e-posta gizli bilgiler içerir. Doğru alıcı değilseniz lütfen göndereni bilgilendirip iletiyi siliniz.
    - Cep telefonumdan gönderildi
    - Bu iletiyi yazdırmadan önce lütfen çevreyi düşünün.
    notes:
    - Bilgine, aşağıya bak.
    - Şuna bir bakabilir misin?
    - Bu bize bugün geldi.
    small_talk:
    - Son zamanlarda buralar çok yoğundu.
    - Uzun süredir size yazmak istiyordum.
    - Adresinizi bir iş arkadaşım verdi.
    - Birkaç yıldır müşteriniziz.
    - Şimdiye kadar hep memnun kaldık.
    - Doğru yere mi yazıyorum bilmiyorum.
    - Ofisimiz artık üçüncü katta.
    - Koliler hâlâ her yerde duruyor.
    - Umarım hafta sonu dinlenebilmişsinizdir.
    - Diğer arkadaşlara da selamımı iletin.
    - Geçen günkü sohbetimiz çok hoşuma gitti.
    - Yazmaya ancak şimdi fırsat bulabildim.
    - Aramıza iki yeni kişi katıldı.
    - Ortalık yavaş yavaş sakinleşiyor.
    - Kısa tutmaya çalışacağım.
    - Eminim sizin de işiniz çoktur.
  test:
    names:
    - Elif
    - Burak
    - Zeynep
    wrote:
    - '{date} tarihinde {name} yazdı:'
    - '{name} <{address}> şunları yazdı ({date} {time}):'
    subjects:
    - Görüşmemiz hakkında
    - Talep
    greetings:
    - İyi günler,
    - Merhabalar,
    - Değerli çalışma arkadaşlarım,
    - İlgili kişiye,
    openings:
    - Haftaya güzel başlamış olmanızı dilerim.
    - Sabrınız için çok sağ olun.
    - Yine rahatsız ediyorum, kusura bakmayın.
    - Konuştuğumuz gibi tekrar yazıyorum.
    sign_offs:
    - İyi çalışmalar,
    - Sevgiler,
    - Kolay gelsin.
    - Teşekkür eder, iyi günler dilerim.
    signatures:
    - |-
      Satış Uzmanı
      Numune ve Ortakları
      Dahili {phone}
    - |-
      Proje Koordinatörü
      Ihlamur Sok. 4 · Bursa
      E-posta: {address}
    - |-
      İdari İşler Sorumlusu
      Numune A.Ş., Güney Şubesi
      T {phone}
      https://example.com
    footers:
    - Bu mesajın içeriği yalnızca belirtilen kişiye özeldir. Kopyalanması ve üçüncü kişilerle paylaşılması yasaktır.
    - Kişisel verilerinizin işlenmesine ilişkin aydınlatma metni için example.com/kvkk adresini ziyaret ediniz.
    - Şirketimiz bu iletideki görüşlerden sorumlu tutulamaz. İleti virüs taramasından geçirilmiştir.
    notes:
    - Haberin olsun.
    - İletiyorum, lütfen ilgilenir misin?
    - Sanırım bu daha çok sizin konunuz.
    small_talk:
    - Son konuşmamızın üzerinden epey zaman geçti.
    - Geçen haftalar su gibi aktı.
    - Şu sıralar bir meslektaşımın yerine bakıyorum.
    - Bu yüzden henüz bütün süreçleri bilmiyorum.
    - Size başvurmam gerektiğini söylediler.
    - Geçen seferki yardımınız gerçekten harikaydı.
    - Evde çok şükür herkes iyi.
    - Mutfağı yeni boyadık.
    - Masamda işler birikti.
    - Aslında dün yazacaktım.
    - Sonra her zamanki gibi araya başka bir şey girdi.
    - Bölümümüz ilkbaharda yeniden düzenlendi.
    - Herkes hâlâ alışmaya çalışıyor.
    - Belki yakında yüz yüze de görüşürüz.
    - Bu arada çok acelesi yok.
    - Sizinle çalışmak benim için çok değerli.
vi:
  headers:
  - Từ
  - Đã gửi
  - Tới
  - Chủ đề
  forwarded:
  - '---------- Thư đã chuyển tiếp ---------'
  - 'Bắt đầu thư được chuyển tiếp:'
  dev:
    names:
    - Lan
    - Minh
    - Hương
    wrote:
    - 'Vào {date} lúc {time} {name} <{address}> đã viết:'
    subjects:
    - Thư của anh chị
    - Một câu hỏi nhỏ
    greetings:
    - Chào mọi người,
    - Kính gửi Quý công ty,
    - Chào buổi sáng,
    - Gửi cả nhóm,
    openings:
    - Hy vọng anh chị vẫn khỏe.
    - Cảm ơn anh chị đã trả lời nhanh.
    - Xin lỗi vì tôi hồi âm muộn.
    - Rất vui khi lại nhận được tin của anh chị.
    sign_offs:
    - Trân trọng,
    - Thân mến,
    - Xin cảm ơn trước,
    - Hẹn gặp lại,
    signatures:
    - |-
      Trưởng phòng Mua hàng
      Công ty TNHH Ví Dụ
      ĐT: {phone}
    - |-
      Chăm sóc khách hàng
      12 đường Bến Cảng, Đà Nẵng
      {address}
    - |-
      Trợ lý Giám đốc
      Di động: {phone}
      www.example.com
    footers:
    - Thư này chứa thông tin bảo mật. Nếu bạn không phải người nhận, vui lòng báo cho người gửi và xóa thư.
    - Được gửi từ điện thoại của tôi
    - Hãy nghĩ đến môi trường trước khi in thư này.
    notes:
    - Gửi bạn tham khảo, xem bên dưới.
    - Bạn xem giúp mình nhé?
    - Thư này vừa đến hôm nay.
    small_talk:
    - Dạo này bên tôi khá bận rộn.
    - Tôi đã định viết thư từ lâu.
    - Một đồng nghiệp đã cho tôi địa chỉ của anh chị.
    - Chúng tôi là khách hàng đã vài năm nay.
    - Từ trước đến giờ chúng tôi luôn hài lòng.
    - Tôi không chắc mình gửi đúng nơi chưa.
    - Văn phòng chúng tôi đã chuyển lên tầng ba.
    - Thùng đồ vẫn còn để khắp nơi.
    - Mong là anh chị đã có cuối tuần thư thái.
    - Cho tôi gửi lời thăm mọi người.
    - Buổi trò chuyện hôm trước rất vui.
    - Đến giờ tôi mới có dịp ngồi viết.
    - Bên tôi vừa có thêm hai người mới.
    - Mọi thứ đang dần ổn định lại.
    - Tôi sẽ cố nói ngắn gọn.
    - Chắc anh chị cũng nhiều việc lắm.
  test:
    names:
    - Thảo
    - Tuấn
    - Ngọc
    wrote:
    - 'Ngày {date}, {name} đã viết:'
    - 'Vào ngày {date}, lúc {time}, {name} <{address}> viết:'
    subjects:
    - Về cuộc trao đổi của chúng ta
    - Yêu cầu
    greetings:
    - Xin chào,
    - Chào anh chị,
    - Các đồng nghiệp thân mến,
    - Kính gửi bộ phận liên quan,
    openings:
    - Chúc anh chị một tuần mới thuận lợi.
    - Cảm ơn anh chị đã kiên nhẫn chờ.
    - Ngại quá, tôi lại làm phiền rồi.
    - Như đã trao đổi, tôi xin liên hệ lại.
    sign_offs:
    - Kính thư,
    - Thân ái,
    - Chúc một ngày tốt lành.
    - Cảm ơn nhiều ạ,
    signatures:
    - |-
      Chuyên viên Kinh doanh
      Mẫu và Cộng sự
      Máy lẻ {phone}
    - |-
      Điều phối dự án
      Số 4 phố Hàng Cây · Hà Nội
      Email: {address}
    - |-
      Phụ trách Hành chính
      Công ty Cổ phần Mẫu, chi nhánh phía Nam
      T {phone}
      https://example.com
    footers:
    - Nội dung thư chỉ dành riêng cho người được nêu tên. Nghiêm cấm sao chép hoặc phát tán dưới mọi hình thức.
    - Xem chính sách xử lý dữ liệu cá nhân của chúng tôi tại example.com/rieng-tu.
    - Công ty không chịu trách nhiệm về ý kiến cá nhân trong thư. Thư đã được quét vi-rút.
    notes:
    - Để bạn nắm thông tin.
    - Mình chuyển tiếp, nhờ bạn xử lý.
    - Việc này chắc thuộc bên bạn.
    small_talk:
    - Cũng lâu rồi chúng ta chưa nói chuyện.
    - Mấy tuần qua trôi nhanh thật.
    - Hiện tôi đang làm thay một người bạn cùng phòng.
    - Vì vậy tôi chưa nắm hết quy trình.
    - Mọi người bảo tôi nên hỏi anh chị.
    - Lần trước anh chị giúp tôi rất nhiệt tình.
    - May là cả nhà tôi đều bình an.
    - Chúng tôi vừa sơn lại căn bếp.
    - Công việc đang chất đống trên bàn tôi.
    - Thật ra tôi tính viết từ hôm qua.
    - Rồi lại có chuyện khác chen vào.
    - Phòng tôi được sắp xếp lại hồi mùa xuân.
    - Ai cũng còn đang làm quen.
    - Biết đâu sắp tới ta được gặp trực tiếp.
    - Chuyện này cũng không gấp lắm.
    - Tôi rất quý sự hợp tác giữa hai bên.
ru:
  headers:
  - От
  - Отправлено
  - Кому
  - Тема
  forwarded:
  - '---------- Пересылаемое сообщение ---------'
  - 'Начало переадресованного сообщения:'
  dev:
    names:
    - Ольга
    - Иван
    - Мария
    wrote:
    - '{date} в {time}, {name} <{address}> пишет:'
    subjects:
    - Ваше письмо
    - Короткий вопрос
    greetings:
    - Всем привет!
    - Уважаемые господа!
    - Доброе утро!
    - Дорогая команда!
    openings:
    - Надеюсь, у вас всё хорошо.
    - Спасибо за быстрый ответ.
    - Простите, что отвечаю с опозданием.
    - Приятно снова получить от вас весточку.
    sign_offs:
    - С уважением,
    - Всего доброго,
    - Заранее спасибо,
    - До связи,
    signatures:
    - |-
      Руководитель отдела закупок
      ООО «Пример»
      Тел. {phone}
    - |-
      Служба по работе с клиентами
      ул. Портовая, 12, Самара
      {address}
    - |-
      Помощник директора
      Моб.: {phone}
      www.example.com
    footers:
    - Это письмо содержит конфиденциальную информацию. Если вы не являетесь адресатом, сообщите отправителю и удалите его.
    - Отправлено с моего телефона
    - Подумайте о природе, прежде чем печатать это письмо.
    notes:
    - Для информации, см. ниже.
    - Можешь посмотреть?
    - Это пришло нам сегодня.
    small_talk:
    - В последнее время у нас много всего происходит.
    - Давно хотелось вам написать.
    - Ваш адрес мне дала коллега.
    - Мы ваши клиенты уже несколько лет.
    - До сих пор нас всё устраивало.
    - Не знаю, по адресу ли я обращаюсь.
    - Наш офис переехал на третий этаж.
    - Коробки всё ещё стоят повсюду.
    - Надеюсь, вы хорошо отдохнули в выходные.
    - Передавайте привет остальным.
    - Недавняя беседа меня очень порадовала.
    - Только сейчас дошли руки до письма.
    - К нам пришли два новых сотрудника.
    - Понемногу всё успокаивается.
    - Постараюсь изложить коротко.
    - У вас наверняка тоже хватает дел.
  test:
    names:
    - Елена
    - Сергей
    - Наталья
    wrote:
    - '{date}, {time}, {name} <{address}> написал(а):'
    - '{name} писал(а) {date}:'
    subjects:
    - По нашему разговору
    - Обращение
    greetings:
    - Добрый день!
    - Здравствуйте!
    - Уважаемые коллеги!
    - Приветствую,
    openings:
    - Желаю вам удачного начала недели.
    - Благодарю за терпение.
    - Извините, что опять беспокою.
    - Как и договаривались, пишу ещё раз.
    sign_offs:
    - С наилучшими пожеланиями,
    - Искренне ваши,
    - Хорошего дня!
    - Большое спасибо,
    signatures:
    - |-
      Менеджер по продажам
      «Образец и партнёры»
      доб. {phone}
    - |-
      Координатор проектов
      Липовая аллея, 4 · Казань
      Эл. почта: {address}
    - |-
      Начальник административного отдела
      АО «Образец», южный филиал
      Т {phone}
      https://example.com
    footers:
    - Настоящее сообщение предназначено исключительно для указанного лица. Его копирование и распространение запрещены.
    - Политика обработки персональных данных опубликована на example.com/privacy.
    - Данное письмо не является офертой. Сообщение проверено антивирусом.
    notes:
    - К сведению.
    - Пересылаю, возьми в работу, пожалуйста.
    - Кажется, это скорее к вам.
    small_talk:
    - Мы с вами давненько не общались.
    - Последние недели пролетели незаметно.
    - Сейчас я замещаю сослуживца.
    - Поэтому пока знаю не все порядки.
    - Мне посоветовали обратиться именно к вам.
    - В прошлый раз вы нас очень выручили.
    - Дома, к счастью, все в порядке.
    - Мы только что покрасили кухню.
    - На столе скопилась гора работы.
    - Вообще-то письмо должно было уйти ещё вчера.
    - Потом, как обычно, что-то помешало.
    - Весной наш отдел реорганизовали.
    - Все до сих пор привыкают.
    - Может быть, скоро увидимся лично.
    - Кстати, особой спешки нет.
    - Я очень ценю наше сотрудничество.
ar:
  headers:
  - من
  - تاريخ الإرسال
  - إلى
  - الموضوع
  forwarded:
  - '---------- الرسالة المعاد توجيهها ---------'
  - 'بداية الرسالة المحولة:'
  dev:
    names:
    - سارة
    - أحمد
    - ليلى
    wrote:
    - 'في {date} في {time}، كتب {name} <{address}>:'
    subjects:
    - رسالتكم
    - سؤال سريع
    greetings:
    - مرحبا بالجميع،
    - السادة المحترمون،
    - صباح الخير،
    - فريق العمل العزيز،
    openings:
    - أتمنى أن تكونوا بخير.
    - شكرا على ردكم السريع.
    - أعتذر عن التأخر في الرد.
    - سعدت بسماع أخباركم من جديد.
    sign_offs:
    - مع خالص التحية،
    - تحياتي،
    - شكرا مقدما،
    - إلى اللقاء،
    signatures:
    - |-
      مدير المشتريات
      شركة المثال المحدودة
      هاتف: {phone}
    - |-
      خدمة العملاء
      12 شارع الميناء، جدة
      {address}
    - |-
      مساعد المدير العام
      جوال: {phone}
      www.example.com
    footers:
    - تحتوي هذه الرسالة على معلومات سرية. إذا لم تكن المستلم المقصود فيرجى إبلاغ المرسل وحذفها.
    - أرسلت من هاتفي
    - يرجى التفكير في البيئة قبل طباعة هذه الرسالة.
    notes:
    - للعلم، انظر أدناه.
    - هل يمكنك إلقاء نظرة؟
    - وصلنا هذا اليوم.
    small_talk:
    - كانت الفترة الأخيرة مزدحمة عندنا.
    - كنت أريد مراسلتكم منذ مدة.
    - أعطتني زميلتي عنوانكم.
    - نحن من عملائكم منذ عدة سنوات.
    - كنا راضين دائما حتى الآن.
    - لا أدري إن كنت أراسل الجهة الصحيحة.
    - انتقل مكتبنا إلى الطابق الثالث.
    - ما زالت الصناديق في كل مكان.
    - أرجو أنكم ارتحتم في نهاية الأسبوع.
    - بلغوا سلامي للبقية.
    - سرني حديثنا قبل أيام.
    - لم أجد وقتا للكتابة إلا الآن.
    - انضم إلينا موظفان جديدان.
    - بدأ الهدوء يعود شيئا فشيئا.
    - سأحاول الاختصار.
    - لا بد أن لديكم أعمالا كثيرة أيضا.
  test:
    names:
    - مريم
    - خالد
    - نور
    wrote:
    - 'بتاريخ {date}، كتب {name}:'
    - 'كتب {name} <{address}> يوم {date} الساعة {time}:'
    subjects:
    - بخصوص حديثنا
    - طلب
    greetings:
    - السلام عليكم ورحمة الله،
    - تحية طيبة وبعد،
    - الزملاء الأعزاء،
    - إلى من يهمه الأمر،
    openings:
    - أرجو لكم بداية أسبوع موفقة.
    - أشكركم على سعة صدركم.
    - عذرا على الإزعاج مرة أخرى.
    - أعاود التواصل معكم كما اتفقنا.
    sign_offs:
    - وتفضلوا بقبول فائق الاحترام،
    - دمتم بخير،
    - طاب يومكم.
    - مع جزيل الشكر،
    signatures:
    - |-
      أخصائي مبيعات
      النموذج وشركاه
      تحويلة {phone}
    - |-
      منسق المشاريع
      4 شارع الزيزفون · عمان
      البريد: {address}
    - |-
      رئيس الشؤون الإدارية
      مجموعة النموذج، الفرع الجنوبي
      ت {phone}
      https://example.com
    footers:
    - محتوى هذا البريد موجه حصرا إلى الشخص المذكور، ويمنع نسخه أو توزيعه بأي شكل.
    - للاطلاع على سياسة معالجة البيانات الشخصية تفضلوا بزيارة example.com/privacy.
    - لا تتحمل الشركة مسؤولية الآراء الواردة هنا. تم فحص الرسالة من الفيروسات.
    notes:
    - للإحاطة.
    - أحولها إليك، أرجو المتابعة.
    - أظن أن هذا من اختصاصكم.
    small_talk:
    - مضى وقت طويل على آخر حديث بيننا.
    - مرت الأسابيع الماضية بسرعة.
    - أنوب حاليا عن أحد الزملاء.
    - لذلك لا أعرف كل الإجراءات بعد.
    - نصحوني بأن أتوجه إليكم.
    - كانت مساعدتكم في المرة السابقة رائعة.
    - الجميع في البيت بخير والحمد لله.
    - انتهينا للتو من طلاء المطبخ.
    - العمل متراكم على مكتبي.
    - في الحقيقة نويت أن أكتب أمس.
    - ثم طرأ أمر آخر كالعادة.
    - أعيد تنظيم قسمنا في الربيع.
    - ما زال الكل يحاول التعود.
    - لعلنا نلتقي وجها لوجه قريبا.
    - الأمر ليس عاجلا بالمناسبة.
    - أقدر تعاوننا كثيرا.
